#include "devices/vc4/compiler/compiler.hpp"
#include "devices/vc4/isa/disassemble.hpp"
#include "devices/vc4/open.hpp"
#include "ir/text.hpp"

namespace lanefuse::vc4 {

namespace {

std::string emit(const ir::Function& kernel, const backend::CompileOptions& options,
                 CodeForm form) {
  if (form == CodeForm::Source) return ir::print(lowered(kernel, options));
  const Binary binary = compile(kernel, options);
  if (form == CodeForm::Assembly) return listing(binary);
  return {reinterpret_cast<const char*>(binary.code.data()), std::span(binary.code).size_bytes()};
}

}  // namespace

const backend::Toolchain toolchain = {
    .address_bits = 32, .pipeline = pass_list, .emit = emit, .has_float64 = false};

}  // namespace lanefuse::vc4
