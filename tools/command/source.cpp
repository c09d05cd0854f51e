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

lf::Program load_program(const SourceOptions& options, int address_bits) {
  std::string words = options.build_options;
  for (const std::string& each : options.definitions) words += " -D" + quoted(each);
  for (const std::string& each : options.include_folders) words += " -I" + quoted(each);
  const lf::Program program = lf::Program::load(
      options.file,
      {.options = words, .disabled_passes = options.disabled_passes, .address_bits = address_bits});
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
