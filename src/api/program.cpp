#include <algorithm>
#include <set>

#include <fmt/ranges.h>
#include <lanefuse/program.hpp>

#include "api/option_words.hpp"
#include "api/program_arguments.hpp"
#include "clc/translate.hpp"
#include "ir/text.hpp"
#include "runtime/discovery.hpp"
#include "support/exit.hpp"
#include "support/fail.hpp"

namespace lanefuse {

namespace {

std::string name_in(const ProgramOptions& options) {
  return options.name.empty() ? "<source>" : options.name;
}

void require_optional_passes(const ProgramOptions& options) {
  if (options.disabled_passes.empty()) return;
  const std::vector<std::string> known = optional_passes();
  for (const std::string& name : options.disabled_passes) {
    if (std::ranges::count(known, name) > 0) continue;
    fail<InvalidArgument>("'{}' is not a pass that can be disabled; those are: {}", name,
                          fmt::join(known, ", "));
  }
}

/// The IR's vectors of three are packed, and those that OpenCL C points at are not.
void pad_pointees(ir::Function& kernel) {
  for (ir::Parameter& parameter : kernel.parameters) {
    if (parameter.pointee.lanes == 3) parameter.pointee = parameter.pointee.with_lanes(4);
  }
}

/// IR text can also hold what only passes deal in.
void require_kernels(const ir::Module& module, std::string_view file) {
  std::set<std::string_view> names;
  for (const ir::Function& function : module.functions) {
    const auto refuse = [&](std::string_view reason) {
      fail<CompileError>("{}: error: function '{}' {}", file, function.name, reason);
    };
    if (!function.results.empty()) refuse("has results, so it is not a kernel");
    if (function.per_group) refuse("is already vectorised, so it cannot be compiled again");
    if (!names.insert(function.name).second) refuse("is defined twice");
  }
}

/// Text that is written by hand may leave names out, and messages need them.
void name_parameters(ir::Function& kernel) {
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    if (kernel.parameters[i].name.empty()) kernel.parameters[i].name = fmt::format("arg{}", i);
  }
}

}  // namespace

const std::string& ProgramKernel::name() const { return launcher_->function().name; }

std::vector<KernelParameter> ProgramKernel::parameters() const {
  const std::vector<ir::Parameter>& parameters = launcher_->function().parameters;
  std::vector<KernelParameter> described(parameters.size());
  std::ranges::transform(parameters, described.begin(), api::describe);
  return described;
}

std::string ProgramKernel::ir_text() const { return launcher_->ir_text(); }

std::string ProgramKernel::code(std::string_view device, CodeForm form) const {
  const backend::Toolchain& toolchain = runtime::toolchain_for(device);
  if (toolchain.emit == nullptr) {
    fail<InvalidArgument>("{} runs the IR as it is, so it has no code of its own", device);
  }
  return toolchain.emit(launcher_->function(), launcher_->options(), form);
}

void ProgramKernel::prepare(const Device& device) const { launcher_->prepare(device); }

void ProgramKernel::launch(const Device& device, const LaunchOptions& options,
                           const std::vector<KernelArgument>& arguments) const {
  launcher_->launch(device, options, [&](api::BoundArguments& bound) {
    bind_checked(*launcher_, arguments, bound);
  });
}

struct Program::State {
  State(ir::Module module, const ProgramOptions& options, std::string warnings)
      : name(name_in(options)), warnings(std::move(warnings)), fast_math(module.fast_math) {
    const backend::CompileOptions compilation = {.fast_math = fast_math,
                                                 .disabled_passes = options.disabled_passes};
    for (ir::Function& kernel : module.functions) {
      name_parameters(kernel);
      kernels.push_back(std::make_shared<api::Launcher>(std::move(kernel), compilation,
                                                        api::DefaultGroup::Dividing));
    }
  }

  std::string name;
  std::string warnings;
  bool fast_math;
  std::vector<std::shared_ptr<const api::Launcher>> kernels;
};

ProgramOptions options_for(const Device& device) {
  return {.address_bits = traits(device).address_bits, .has_float64 = device.supports(float64)};
}

ProgramOptions options_for(std::string_view target) {
  const backend::Toolchain& toolchain = runtime::toolchain_for(target);
  return {.address_bits = toolchain.address_bits, .has_float64 = toolchain.has_float64};
}

Program Program::from_opencl(std::string_view source, const ProgramOptions& options) {
  require_optional_passes(options);
  if (options.address_bits != 32 && options.address_bits != 64) {
    fail<InvalidArgument>(".address_bits is {}, and must be 32 or 64", options.address_bits);
  }
  const ForeignCompiler compiler("Clang");
  clc::Translation translation = clc::translate({.text = source,
                                                 .name = name_in(options),
                                                 .options = api::option_words(options.options),
                                                 .address_bits = options.address_bits,
                                                 .has_float64 = options.has_float64});
  std::ranges::for_each(translation.kernels, pad_pointees);
  return Program(
      std::make_shared<State>(ir::Module{std::move(translation.kernels), translation.fast_math},
                              options, std::move(translation.warnings)));
}

Program Program::from_ir(std::string_view text, const ProgramOptions& options) {
  require_optional_passes(options);
  const std::string name = name_in(options);
  ir::Module module = ir::parse_module(text, name);
  require_kernels(module, name);
  std::string warnings;
  if (!api::option_words(options.options).empty()) {
    warnings = fmt::format("{}:1:1: warning: build options have no effect on IR text\n", name);
  }
  return Program(std::make_shared<State>(std::move(module), options, std::move(warnings)));
}

ProgramKernel Program::kernel(std::string_view name) const {
  for (const auto& launcher : state_->kernels) {
    if (launcher->function().name == name) return ProgramKernel(launcher);
  }
  if (state_->kernels.empty()) {
    fail<InvalidArgument>("{} has no kernel '{}', nor any other", state_->name, name);
  }
  fail<InvalidArgument>("{} has no kernel '{}'; its kernels are: {}", state_->name, name,
                        fmt::join(kernel_names(), ", "));
}

std::vector<std::string> Program::kernel_names() const {
  std::vector<std::string> names;
  names.reserve(state_->kernels.size());
  for (const auto& launcher : state_->kernels) names.push_back(launcher->function().name);
  return names;
}

std::string Program::ir_text() const {
  ir::Module module = {.fast_math = state_->fast_math};
  for (const auto& launcher : state_->kernels) module.functions.push_back(launcher->function());
  return ir::print(module);
}

const std::string& Program::warnings() const { return state_->warnings; }

}  // namespace lanefuse
