// Ordinary OpenCL kernels on `cpu` beside PoCL. The arguments, if any, name the kernels to run.

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <iterator>

#include <fmt/core.h>

#include "contender.hpp"

namespace bench {

namespace {

constexpr int builds = 3;
constexpr int launches = 20;

/// The least that was seen, in milliseconds.
struct Times {
  double launch = INFINITY;
  double first_result = INFINITY;
};

void keep_least(double& least, const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  least = std::min(least, time.count());
}

void verify(const std::string& name, const Workload& workload, const Contender& contender) {
  const std::vector<double> result = contender.result();
  const auto [low, high] = std::ranges::minmax(workload.expected);
  const double allowed = workload.tolerance * std::max(-low, high);
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < result.size(); ++i) {
    wrong += std::abs(result[i] - workload.expected.at(i)) <= allowed ? 0 : 1;
  }
  if (static_cast<double>(wrong) <= workload.outliers * static_cast<double>(result.size())) return;
  throw std::runtime_error(fmt::format("{} on {}: {} of {} results are wrong", name,
                                       contender.description(), wrong, result.size()));
}

/// Lanefuse's times, then PoCL's. They take turns, so that both meet the same noise.
std::array<Times, 2> measure(const std::string& name, const Workload& workload) {
  std::ifstream file(fmt::format("{}/{}.cl", LANEFUSE_BENCH_KERNELS, name));
  const std::string source(std::istreambuf_iterator<char>(file), {});
  const std::array contenders = {on_lanefuse(workload), on_pocl(workload)};
  std::array<Times, 2> times;
  for (int round = 0; round < builds; ++round) {
    // Under a new name, no cache in memory can know it.
    const std::string kernel = fmt::format("{}{}", name, round);
    for (int i = 0; i < 2; ++i) {
      keep_least(times[i].first_result, [&] {
        contenders[i]->build(source, fmt::format("-D{}={}", name, kernel), kernel);
        contenders[i]->run();
      });
      if (round == 0) verify(name, workload, *contenders[i]);
    }
  }
  for (int round = 0; round < launches; ++round) {
    for (int i = 0; i < 2; ++i) keep_least(times[i].launch, [&] { contenders[i]->run(); });
  }
  return times;
}

void run(std::span<char*> chosen) {
  setenv("LANEFUSE_CACHE_DIR", "off", 1);
  setenv("POCL_KERNEL_CACHE", "0", 1);
  if (const char* threads = std::getenv("LANEFUSE_THREADS")) {
    setenv("POCL_MAX_PTHREAD_COUNT", threads, 1);
  }
  const Workload nothing = {.global = {1}, .local = {1}};
  fmt::print("{}, beside {}\n\n", on_lanefuse(nothing)->description(),
             on_pocl(nothing)->description());
  fmt::print(
      "| Kernel | Size | Launch, ms | PoCL | Ahead | First result, ms | PoCL | Sooner |\n"
      "|---|---|--:|--:|--:|--:|--:|--:|\n");
  double ahead = 1;
  double sooner = 1;
  int count = 0;
  for (const auto& [name, make] : workloads()) {
    if (!chosen.empty() && std::ranges::count(chosen, std::string_view(name)) == 0) continue;
    const Workload workload = make();
    const auto [ours, theirs] = measure(name, workload);
    fmt::print("| {} | {} | {:.2f} | {:.2f} | {:.2f}x | {:.0f} | {:.0f} | {:.1f}x |\n", name,
               workload.size, ours.launch, theirs.launch, theirs.launch / ours.launch,
               ours.first_result, theirs.first_result, theirs.first_result / ours.first_result);
    ahead *= theirs.launch / ours.launch;
    sooner *= theirs.first_result / ours.first_result;
    ++count;
  }
  if (count == 0) throw std::runtime_error("no kernel has any of those names");
  fmt::print("| geometric mean | | | | {:.2f}x | | | {:.1f}x |\n", std::pow(ahead, 1.0 / count),
             std::pow(sooner, 1.0 / count));
}

}  // namespace

}  // namespace bench

int main(int argc, char** argv) {
  try {
    bench::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}
