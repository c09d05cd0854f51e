#include "devices/vc4/compiler/lowering/lookups.hpp"

#include "devices/vc4/compiler/lowering/transform.hpp"
#include "devices/vc4/isa/instruction.hpp"
#include "lang/vectors.hpp"

namespace lanefuse::vc4::compiler {

using namespace lang;

namespace {

/// Lanes beyond a short vector's repeat its last.
Expr addresses(const Access& load, int lanes) {
  if (!load.type.is_vector()) return cast(uint32, load.pointer);
  if (load.pointer.type().is_vector()) return resize(cast_lanes(uint32, load.pointer), lanes);
  Exprs elements(lanes);
  for (int k = 0; k < lanes; ++k) elements[k] = word(std::min(k, load.type.lanes - 1));
  return cast_lanes(uint32,
                    builder().ptr_add(load.pointer.value(), pack(elements).value(), load.bytes));
}

}  // namespace

void request(Port tmu, const Access& load, Resources& resources) {
  // A TMU always fetches for all lanes.
  const int lanes = load.type.is_vector() ? lane_count : 1;
  Expr wanted = addresses(load, lanes);
  if (load.mask.exists()) {
    wanted = select(resize(load.mask, lanes), wanted,
                    splat(resources.uniform(Uniform::Kind::Constants), lanes));
  }
  write_port(tmu, wanted);
}

Expr receive(Port tmu, const Access& load) {
  const ir::Type type = {uint32, load.type.lanes};
  if (load.bytes == 4) return from_words(load.type, read_port(tmu, type));
  // A shift takes its count modulo 32, which leaves the byte's place in its word.
  const Expr place = addresses(load, load.type.lanes) << 3;
  return from_words(load.type, read_port(tmu, type) >> place);
}

}  // namespace lanefuse::vc4::compiler
