#pragma once

// The subcommands. Failures are exceptions, and wrong usage is lf::InvalidArgument.

#include <cstdint>
#include <string>
#include <vector>

#include <lanefuse/program.hpp>

namespace command {

namespace lf = lanefuse;

enum Status : std::uint8_t { Success = 0, Failure = 1, WrongUsage = 2, Fault = 3 };

/// What `compile` and `run` both take.
struct SourceOptions {
  std::string file;
  std::string kernel;
  std::vector<std::string> definitions;
  std::vector<std::string> include_folders;
  std::string build_options;
  std::vector<std::string> disabled_passes;
};

/// Prints the compiler's warnings.
lf::Program load_program(const SourceOptions& options, lf::ProgramOptions for_device);
/// The one that was named, or the only one.
lf::ProgramKernel choose_kernel(const lf::Program& program, const SourceOptions& options);

struct CompileOptions {
  SourceOptions source;
  std::string target;
  std::string form = "ir";
  std::string output;
};
void compile(const CompileOptions& options);

struct RunOptions {
  SourceOptions source;
  std::string device;
  std::string global;
  std::string local;
  std::string offset;
  bool stats = false;
  std::vector<std::string> arguments;
};
/// The work is done by a child process, which prints its own errors.
Status run(const RunOptions& options);

void list_devices();
void show_cache();
void clear_cache();

}  // namespace command
