#include <fmt/ranges.h>

#include "commands.hpp"
#include "messages.hpp"

namespace command {

namespace {

/// So that it is one word of build options, whatever it holds.
std::string quoted(const std::string& word) {
  return '"' + replace_all(replace_all(word, "\\", "\\\\"), "\"", "\\\"") + '"';
}

}  // namespace

lf::Program load_program(const SourceOptions& options, lf::ProgramOptions for_device) {
  std::string& words = for_device.options = options.build_options;
  for (const std::string& each : options.definitions) words += " -D" + quoted(each);
  for (const std::string& each : options.include_folders) words += " -I" + quoted(each);
  for_device.disabled_passes = options.disabled_passes;
  const lf::Program program = lf::Program::load(options.file, for_device);
  fmt::print(stderr, "{}", program.warnings());
  return program;
}

lf::ProgramKernel choose_kernel(const lf::Program& program, const SourceOptions& options) {
  if (!options.kernel.empty()) return program.kernel(options.kernel);
  const std::vector<std::string> names = program.kernel_names();
  if (names.empty()) throw lf::CompileError(options.file + " has no kernel");
  if (names.size() > 1) {
    wrong_usage("{} has {} kernels; choose one with --kernel: {}", options.file, names.size(),
                fmt::join(names, ", "));
  }
  return program.kernel(names.front());
}

}  // namespace command
