#include "devices/cuda/signature.hpp"

#include <algorithm>

#include "backend/c_emitter.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::cuda {

namespace {

using fmt::format;
using Kind = ir::Parameter::Kind;

constexpr int block_alignment = 16;

struct Layout {
  int bytes;
  int align;
};

Layout layout_of(const ir::Parameter& parameter) {
  const ir::Type type = parameter.value.type;
  switch (parameter.kind) {
    case Kind::Scalar: return {type.bytes(64), itemsize(type.element)};
    case Kind::Local: return {4, 4};
    case Kind::Bytes: {
      const std::int64_t bytes = std::clamp<std::int64_t>(parameter.bytes, 1, max_parameter_bytes);
      return {static_cast<int>(round_up(bytes, block_alignment)), block_alignment};
    }
    default: return {8, 8};
  }
}

/// `__restrict__` also promises that no other thread writes the memory, and so lets accesses move
/// across barriers.
bool items_communicate(const ir::Function& kernel) {
  bool found = false;
  ir::walk(kernel.body, [&](const ir::Instruction& instruction) {
    const ir::Op op = instruction.op;
    found |= op == ir::Op::Barrier || op == ir::Op::Fence ||
             instruction.attributes.order != ir::Order::Relaxed;
  });
  return found;
}

std::string type_of(const ir::Parameter& parameter, bool communicates) {
  const ir::Type type = parameter.value.type;
  const std::string element = to_string(type.scalar());
  const auto [bytes, align] = layout_of(parameter);
  switch (parameter.kind) {
    case Kind::Scalar:
      return type.is_vector() ? format("Block<{}, {}, {}>", element, type.lanes, align) : element;
    case Kind::Local: return "u32";
    case Kind::Bytes: return format("const __grid_constant__ Block<char, {}, {}>", bytes, align);
    case Kind::Table: return "const char* __restrict__";
    case Kind::Buffer: break;
  }
  const bool restricted = parameter.no_alias && (parameter.read_only || !communicates);
  return format("{}char*{}", parameter.read_only ? "const " : "",
                restricted ? " __restrict__" : "");
}

backend::Lanes value_of(const ir::Parameter& parameter, const std::string& name) {
  const ir::Type type = parameter.value.type;
  if (parameter.kind == Kind::Local) return {format("(dynamic_local + {})", name)};
  if (parameter.kind == Kind::Bytes) return {format("((char*){}.at)", name)};
  if (type.is_pointer()) return {format("((char*){})", name)};
  if (!type.is_vector()) return {name};
  backend::Lanes lanes;
  for (int k = 0; k < type.lanes; ++k) lanes.push_back(format("{}.at[{}]", name, k));
  return lanes;
}

}  // namespace

Signature::Signature(const ir::Function& kernel)
    : entry_name("lf_" + backend::c_identifier(kernel.name)) {
  for (const ir::Parameter& parameter : kernel.parameters) {
    const Layout layout = layout_of(parameter);
    fields.push_back(
        {parameter.kind, static_cast<int>(round_up(bytes, layout.align)), layout.bytes});
    bytes = fields.back().offset + layout.bytes;
  }
  if (bytes > max_parameter_bytes) {
    fail<CompileError>(
        "kernel '{}' has more than the {} bytes of parameters that cuda allows; pass some in a "
        "buffer",
        kernel.name, max_parameter_bytes - sizeof(LaunchBlock));
  }
}

Declarations declare_parameters(const ir::Function& kernel) {
  const bool communicates = items_communicate(kernel);
  Declarations declarations{.text = "\n    const Launch launch"};
  for (const ir::Parameter& parameter : kernel.parameters) {
    const std::string name =
        format("p{}_{}", declarations.values.size(), backend::c_identifier(parameter.name));
    declarations.text += format(",\n    {} {}", type_of(parameter, communicates), name);
    declarations.values.push_back(value_of(parameter, name));
    declarations.uses_dynamic_local |= parameter.kind == Kind::Local;
  }
  return declarations;
}

}  // namespace lanefuse::cuda
