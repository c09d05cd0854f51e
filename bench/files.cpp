// Loads one file for run_files.py, and prints what that cost and the sum of what it held.

#include <chrono>
#include <ctime>
#include <fstream>
#include <string>

#include <fmt/core.h>
#include <lanefuse/eval.hpp>
#include <lanefuse/io.hpp>
#include <lanefuse/reduction.hpp>

namespace lf = lanefuse;

namespace {

/// Unlike getrusage, this does not start from the parent's peak.
double peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return 1024 * kibibytes;
}

lf::DType type_named(std::string_view name) {
  for (const lf::DType type : {lf::float32, lf::float64, lf::int64}) {
    if (name == to_string(type)) return type;
  }
  throw lf::InvalidArgument("the type must be float32, float64 or int64");
}

void measure(const std::vector<std::string>& words) {
  const std::filesystem::path path = words[0];
  const lf::Device cpu = lf::device("cpu");
  const lf::LoadOptions options = {.device = cpu,
                                   .dtype = type_named(words[1]),
                                   .columns = std::vector(words.begin() + 2, words.end())};
  const double resident = peak_resident_bytes();
  const std::clock_t cpu_start = std::clock();
  const auto start = std::chrono::steady_clock::now();
  const lf::Array x = path.extension() == ".npz" ? lf::load_npz(path, cpu).begin()->second
                                                 : lf::load(path, options);
  lf::eval(x);
  cpu.synchronize();
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  fmt::print("{} {} {} ", wall.count(),
             static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC,
             peak_resident_bytes() - resident);
  fmt::print("{}\n", lf::sum(x.astype(lf::float64)).item<double>());
}

}  // namespace

int main(int count, char** words) try {
  if (count < 3) throw lf::InvalidArgument("usage: bench_files FILE TYPE [COLUMN...]");
  measure({words + 1, words + count});
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
