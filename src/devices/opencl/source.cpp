#include "devices/opencl/source.hpp"

#include <fmt/ranges.h>

#include "backend/c_emitter.hpp"
#include "backend/limits.hpp"
#include "devices/opencl/dialect.hpp"
#include "devices/opencl/program.hpp"
#include "passes/rewrite.hpp"

namespace lanefuse::opencl {

namespace {

using fmt::format;

/// The IR's memory has no types, so the compiler must not reason from them.
constexpr std::string_view any_alias = R"(#if defined(__clang__) || defined(__GNUC__)
#define UNTYPED __attribute__((may_alias))
#else
#define UNTYPED
#endif
)";

std::string prelude_for(const std::string& code, const backend::Traits& traits, bool contracts) {
  const auto mentions = [&](std::string_view word) { return code.find(word) != std::string::npos; };
  std::string prelude = format("#pragma OPENCL FP_CONTRACT {}\n", contracts ? "ON" : "OFF");
  const auto enable = [&](std::string_view extension) {
    prelude += format("#pragma OPENCL EXTENSION {} : enable\n", extension);
  };
  if (traits.has_float64) enable("cl_khr_fp64");
  if (traits.max_atomic_bytes >= 8 && mentions("atom_")) {
    enable("cl_khr_int64_base_atomics");
    enable("cl_khr_int64_extended_atomics");
  }
  prelude += any_alias;
  for (const DType type :
       {int8, int16, int32, int64, uint8, uint16, uint32, uint64, float16, float32, float64}) {
    const std::string name = to_string(ir::Type(type));
    if (!mentions(name) || !backend::supports(traits, type)) continue;
    prelude += format("typedef {} UNTYPED {};\n", builtin_name(type), name);
  }
  return prelude;
}

/// `restrict` also promises that no other item writes the memory, and so lets accesses move across
/// barriers. A pointer to local memory is aligned as its type asks.
std::string type_of(const ir::Parameter& parameter, bool items_communicate) {
  const ir::Type type = parameter.value.type;
  if (!type.is_pointer()) return std::string(builtin_name(type.element));
  if (type.space == ir::Space::Local) return "__local uint4*";
  const bool is_constant = type.space == ir::Space::Constant;
  const bool restricted = parameter.no_alias && (parameter.read_only || !items_communicate);
  return format("__global {}char*{}", parameter.read_only || is_constant ? "const " : "",
                restricted ? " restrict" : "");
}

}  // namespace

std::string spell_kernel(const ir::Function& kernel, Launching launching, const Hardware& hardware,
                         const backend::CompileOptions& options) {
  Dialect dialect(hardware, kernel.subgroup_size, !options.prescheduled);
  const bool items_communicate = passes::contains(kernel.body, [](const ir::Instruction& each) {
    return each.op == ir::Op::Barrier || each.op == ir::Op::Fence;
  });
  std::vector<std::string> declarations;
  std::vector<backend::Lanes> values;
  for (const ir::Parameter& parameter : kernel.parameters) {
    const std::string name = format("p{}_{}", values.size(), backend::c_identifier(parameter.name));
    const ir::Type type = parameter.value.type;
    declarations.push_back(format("\n    {} {}", type_of(parameter, items_communicate), name));
    values.push_back({type.is_pointer()
                          ? format("(({}){})", dialect.pointer_to("char", type.space), name)
                          : name});
  }
  const std::string body = backend::emit_c_body(kernel, values, dialect);
  const bool has_fixed_groups = kernel.group_size[0] != 0 && launching == Launching::RoundedUp;
  const std::string attribute = has_fixed_groups
                                    ? format("__attribute__((reqd_work_group_size({})))\n",
                                             fmt::join(kernel.group_size, ", "))
                                    : "";
  const std::string code =
      format("\n{}__kernel void {}({}) {{\n{}{}}}\n", attribute, entry_name(kernel.name),
             fmt::join(declarations, ","), dialect.arrays(), body);
  return prelude_for(code, hardware.traits, options.fast_math) + code;
}

std::string build_options(const ir::Function& kernel, const Hardware& hardware,
                          const backend::CompileOptions& options) {
  std::vector<std::string_view> words;
  // Oclgrind's optimiser makes code that its interpreter refuses, or runs wrongly.
  if (hardware.kind == Hardware::Kind::Simulator) words.emplace_back("-cl-opt-disable");
  if (options.fast_math) {
    words.emplace_back("-cl-mad-enable");
  } else if (hardware.can_round_divide_and_sqrt) {
    words.emplace_back("-cl-fp32-correctly-rounded-divide-sqrt");
  }
  if (kernel.flush_denormals) words.emplace_back("-cl-denorms-are-zero");
  return format("{}", fmt::join(words, " "));
}

}  // namespace lanefuse::opencl
