// Times one scan or sort of uniform float32 numbers, and checks its result on the host.

#include <algorithm>
#include <bit>
#include <cmath>
#include <iostream>
#include <numeric>
#include <stdexcept>

#include <CLI/CLI.hpp>
#include <fmt/core.h>
#include <lanefuse/lanefuse.hpp>

#include "timing.hpp"

namespace lf = lanefuse;

namespace {

struct Job {
  std::string operation;
  std::vector<std::int64_t> shape;
  int axis = -1;
  double batch_seconds = 0.1;

  [[nodiscard]] lf::Array apply(const lf::Array& x) const {
    if (operation == "cumsum") return lf::cumulative_sum(x, {.axis = axis});
    return operation == "sort" ? lf::sort(x) : lf::argsort(x);
  }
};

bool are_running_sums(const Job& job, const std::vector<float>& x, const std::vector<float>& sums) {
  const auto after = job.axis < 0 ? job.shape.end() : job.shape.begin() + job.axis + 1;
  const auto columns = std::accumulate(after, job.shape.end(), std::size_t{1}, std::multiplies());
  const std::size_t slab = columns * after[-1];
  for (std::size_t first = 0; first < x.size(); first += slab) {
    std::vector<double> exact(columns);
    for (std::size_t row = first; row < first + slab; row += columns) {
      for (std::size_t column = 0; column < columns; ++column) {
        exact[column] += x[row + column];
        if (!(std::abs(sums[row + column] - exact[column]) <= 1e-5 * exact[column])) return false;
      }
    }
  }
  return true;
}

/// Each row rises, and has the same sum of scrambled bits as before.
bool are_sorted(std::size_t length, const std::vector<float>& x, const std::vector<float>& sorted) {
  const auto add = [](std::uint64_t sum, float value) {
    const std::uint64_t bits = std::bit_cast<std::uint32_t>(value);
    return sum + bits * bits * bits;
  };
  for (std::size_t first = 0; first < x.size(); first += length) {
    const float* before = &x[first];
    const float* after = &sorted[first];
    if (!std::is_sorted(after, after + length) ||
        std::accumulate(before, before + length, std::uint64_t{0}, add) !=
            std::accumulate(after, after + length, std::uint64_t{0}, add)) {
      return false;
    }
  }
  return true;
}

/// Pairs of key and position that rise strictly leave only the stable order.
bool is_stable_order(std::size_t length, const std::vector<float>& x,
                     const std::vector<std::uint32_t>& order) {
  if (std::ranges::max(order) >= length) return false;
  for (std::size_t first = 0; first < x.size(); first += length) {
    const auto pair = [&](std::size_t at) { return std::pair(x[first + order[at]], order[at]); };
    for (std::size_t at = first + 1; at < first + length; ++at) {
      if (pair(at - 1) >= pair(at)) return false;
    }
  }
  return true;
}

void measure(const Job& job) {
  const lf::Array x = lf::random::uniform(lf::random::key(0), job.shape);
  lf::eval(x);
  const bench::Call call = [&] {
    bench::Arrays result = {job.apply(x)};
    lf::eval(result);
    return result;
  };
  const lf::Array result = call().front();
  const std::vector<float> host = x.to_vector<float>();
  const std::size_t length = job.shape.back();
  const bool is_right =
      job.operation == "cumsum" ? are_running_sums(job, host, result.to_vector<float>())
      : job.operation == "sort" ? are_sorted(length, host, result.to_vector<float>())
                                : is_stable_order(length, host, result.to_vector<std::uint32_t>());
  if (!is_right) throw std::runtime_error("the result is wrong");
  call();
  fmt::print("{}\n", 1e3 * bench::median_seconds(x.device(), call, job.batch_seconds));
}

}  // namespace

int main(int argc, char** argv) {
  Job job;
  CLI::App app("Prints the milliseconds of one operation on the default device; else its name");
  app.add_option("operation", job.operation)->check(CLI::IsMember({"cumsum", "sort", "argsort"}));
  app.add_option("shape", job.shape)->check(CLI::PositiveNumber);
  app.add_option("--axis", job.axis, "Of a cumsum; by default the last")->check(CLI::Range(-1, 63));
  app.add_option("--batch-seconds", job.batch_seconds);
  CLI11_PARSE(app, argc, argv);
  try {
    if (job.shape.empty()) {
      const lf::Device device = lf::default_device();
      fmt::print("{}\n{}\n", device.name(), device.description());
    } else {
      measure(job);
    }
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
