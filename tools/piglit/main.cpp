// Runs piglit's OpenCL program tests on a Lanefuse device, or on PoCL to compare with.

#include <algorithm>
#include <fstream>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "isolation.hpp"
#include "report.hpp"

namespace {

namespace fs = std::filesystem;
using piglit::Verdict;

struct Options {
  std::string root;
  std::vector<std::string> filters;
  std::string device = "cpu";
  std::size_t every = 1;
  int jobs = 1;
  int timeout = 60;
  std::string save;
  std::string reference;
  bool as_written = false;
  bool verbose = false;
};

/// Paths from the current folder, which is piglit's.
std::vector<std::string> chosen_files(const Options& options) {
  std::vector<std::string> files;
  for (const char* folder : {"tests/cl/program", "generated_tests/cl"}) {
    for (const fs::path& path : fs::recursive_directory_iterator(folder)) {
      if (path.extension() != ".cl" && path.extension() != ".program_test") continue;
      const auto matches = [&](const std::string& part) {
        return path.native().find(part) != std::string::npos;
      };
      if (options.filters.empty() || std::ranges::any_of(options.filters, matches)) {
        files.push_back(path);
      }
    }
  }
  std::ranges::sort(files);
  std::vector<std::string> sample;
  for (std::size_t i = 0; i < files.size(); i += options.every) sample.push_back(files[i]);
  if (sample.empty()) throw std::runtime_error("no test's path holds any of the filters");
  return sample;
}

std::vector<Verdict> read_verdicts(const std::string& path) {
  std::vector<Verdict> verdicts;
  std::ifstream in(path);
  for (std::string line; std::getline(in, line);) verdicts.push_back(Verdict::from_line(line));
  return verdicts;
}

void save_verdicts(const fs::path& path, const std::vector<Verdict>& verdicts) {
  std::ofstream out(path);
  for (const Verdict& verdict : verdicts) out << verdict.line() << '\n';
  if (!out.flush()) throw std::runtime_error("cannot write " + path.string());
}

bool run(const Options& options) {
  const std::vector<Verdict> reference = read_verdicts(options.reference);
  const fs::path started_in = fs::current_path();
  // Some tests name their include folders from there.
  fs::current_path(options.root);
  const auto open = [&] {
    return options.device == "pocl" ? piglit::open_pocl() : piglit::open_lanefuse(options.device);
  };
  const std::vector<Verdict> verdicts = piglit::run_isolated(
      chosen_files(options),
      {open, options.jobs, std::chrono::seconds(options.timeout), !options.as_written});
  const bool passed = piglit::report(verdicts, reference, options.verbose);
  if (!options.save.empty()) save_verdicts(started_in / options.save, verdicts);
  return passed;
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  CLI::App app("Runs piglit's OpenCL program tests. The status is 1 if any fails, unexcused.");
  app.option_defaults()->always_capture_default();
  app.add_option("ROOT", options.root, "The folder with tests/cl and generated_tests/cl")
      ->required()
      ->check(CLI::ExistingDirectory);
  app.add_option("FILTER", options.filters, "Only files whose path holds one of these");
  app.add_option("--device", options.device, "A Lanefuse device, or pocl");
  app.add_option("--every", options.every, "Only one file in so many")->check(CLI::PositiveNumber);
  app.add_option("--jobs", options.jobs, "Files to run at once")->check(CLI::PositiveNumber);
  app.add_option("--timeout", options.timeout, "Seconds for each subtest")
      ->check(CLI::PositiveNumber);
  app.add_option("--save", options.save, "Writes a line for each subtest to this file");
  app.add_option("--against", options.reference,
                 "Saved verdicts: what failed there is excused, and what passed may not be skipped")
      ->check(CLI::ExistingFile);
  app.add_flag("--as-written", options.as_written,
               "Makes no allowance for the tests' own mistakes");
  app.add_flag("--verbose", options.verbose, "Prints every failure whole, not each file's first");
  CLI11_PARSE(app, argc, argv);
  try {
    return run(options) ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 2;
  }
}
