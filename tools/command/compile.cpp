#include <fstream>

#include <unistd.h>

#include "commands.hpp"
#include "messages.hpp"
#include "staged_file.hpp"

namespace command {

namespace {

namespace fs = std::filesystem;

std::string emit(const CompileOptions& options) {
  const SourceOptions& source = options.source;
  if (options.form == "ir") {
    const lf::Program program = load_program(
        source, options.target.empty() ? lf::ProgramOptions() : lf::options_for(options.target));
    if (program.kernel_names().empty()) {
      fmt::print(stderr, "lanefuse: warning: {} has no kernel\n", source.file);
    }
    return source.kernel.empty() ? program.ir_text() : program.kernel(source.kernel).ir_text();
  }

  const std::string target = options.target.empty() ? lf::default_device().name() : options.target;
  const lf::Program program = load_program(source, lf::options_for(target));
  if (options.form == "binary") {
    return choose_kernel(program, source).code(target, lf::CodeForm::Binary);
  }
  const auto form = options.form == "source" ? lf::CodeForm::Source : lf::CodeForm::Assembly;
  if (!source.kernel.empty() || program.kernel_names().empty()) {
    return choose_kernel(program, source).code(target, form);
  }
  std::string text;
  for (const std::string& name : program.kernel_names()) {
    text += program.kernel(name).code(target, form);
  }
  return text;
}

void write(const fs::path& path, const std::string& name, const std::string& bytes) {
  std::ofstream out(path, std::ios::binary);
  if (!(out << bytes).flush()) {
    throw lf::IoError(
        fmt::format("cannot write {}: {}", name, std::generic_category().message(errno)));
  }
}

}  // namespace

void compile(const CompileOptions& options) {
  const std::string& output = options.output;
  if (output.empty() || output == "-") {
    if (options.form == "binary" && isatty(STDOUT_FILENO) != 0) {
      wrong_usage("a binary is not for a terminal; give -o FILE");
    }
    return fmt::print("{}", emit(options));
  }
  std::error_code absent;
  if (fs::equivalent(output, options.source.file, absent)) {
    wrong_usage("-o {} would overwrite the source", output);
  }
  // A pipe or a device cannot be replaced.
  if (fs::is_other(output, absent)) return write(output, output, emit(options));
  const std::string bytes = emit(options);
  const StagedFile file(output);
  write(file.path(), output, bytes);
  file.commit();
}

}  // namespace command
