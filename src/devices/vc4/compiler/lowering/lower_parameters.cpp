#include "devices/vc4/compiler/lowering/steps.hpp"
#include "devices/vc4/compiler/lowering/transform.hpp"

namespace lanefuse::vc4::compiler {

using namespace lang;

void lower_parameters(ir::Function& kernel, const backend::PrintLog& log, Resources& resources) {
  std::vector<Uniform>& uniforms = resources.binary.uniforms;
  resources.binary.pointer_bytes = kernel.address_bits / 8;
  if (!log.empty()) {
    const ir::Value start = kernel.new_value(ir::Type::pointer(ir::Space::Global));
    kernel.parameters.push_back(
        {.name = "log", .value = start, .kind = ir::Parameter::Kind::Buffer});
    log.lower(kernel, [&] { return Expr(start); });
  }
  passes::rebuild(kernel, [&](ir::Region& body) {
    for (ir::Parameter& parameter : builder().function().parameters) {
      const ir::Type type = parameter.value.type;
      if (!type.is_pointer() && (type.is_vector() || itemsize(type.element) > 4)) {
        const ir::Value copy =
            builder().function().new_value(ir::Type::pointer(ir::Space::Constant));
        define(std::exchange(parameter.value, copy), load(type, copy));
        parameter.kind = ir::Parameter::Kind::Bytes;
        parameter.bytes = type.bytes(32);
      }
      const bool is_address = parameter.value.type.is_pointer();
      uniforms.push_back({is_address ? Uniform::Kind::Address : Uniform::Kind::Value,
                          static_cast<int>(uniforms.size())});
    }
    for (ir::Instruction& each : body.body) builder().append(std::move(each));
  });
}

}  // namespace lanefuse::vc4::compiler
