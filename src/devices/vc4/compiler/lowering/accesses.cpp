#include "devices/vc4/compiler/lowering/accesses.hpp"

#include "devices/vc4/compiler/lowering/transform.hpp"
#include "support/bit_types.hpp"

namespace lanefuse::vc4::compiler {

using namespace lang;

namespace {

ir::Type bits_of(ir::Type type) { return {unsigned_of_size(type.scalar().bytes(32)), type.lanes}; }

}  // namespace

Expr to_words(Expr value) {
  return cast_lanes(uint32,
                    value.type().is_float() ? bitcast(bits_of(value.type()), value) : value);
}

Expr from_words(ir::Type type, Expr words) {
  const Expr bits = cast(bits_of(type), words);
  return type.is_float() ? bitcast(type, bits) : cast(type, bits);
}

}  // namespace lanefuse::vc4::compiler
