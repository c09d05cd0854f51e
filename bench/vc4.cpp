// Plainly written kernels for three of QPULib's workloads, on the emulator, beside the instructions
// that QPULib's hand-prefetched kernels execute.

#include <cmath>
#include <functional>
#include <random>
#include <stdexcept>

#include <fmt/core.h>
#include <lanefuse/lanefuse.hpp>
#include <lanefuse/vc4.hpp>

namespace lf = lanefuse;

namespace {

using Floats = std::vector<float>;

constexpr double clocks_per_millisecond = 250e3;

Floats random_floats(std::size_t count) {
  static std::mt19937 random(1);
  std::uniform_real_distribution<float> unit(0, 1);
  Floats values(count);
  for (float& value : values) value = unit(random);
  return values;
}

void require_close(const lf::Buffer<float>& buffer, const std::function<double(int)>& expected) {
  const Floats values = buffer.to_vector();
  for (int i = 0; i < std::ssize(values); ++i) {
    if (std::abs(values[i] - expected(i)) <= 1e-5) continue;
    throw std::runtime_error(fmt::format("element {} is {}, not {}", i, values[i], expected(i)));
  }
}

void rotate_points(const lf::Device& device) {
  const lf::Kernel rotate("rotate", [](lf::Int n, lf::Float cosine, lf::Float sine,
                                       lf::Ptr<float> x, lf::Ptr<float> y) {
    const lf::Int i = lf::global_id();
    lf::if_(i < n, [&] {
      const lf::Float old_x = x[i];
      const lf::Float old_y = y[i];
      x[i] = old_x * cosine - old_y * sine;
      y[i] = old_y * cosine + old_x * sine;
    });
  });
  constexpr int points = 192'000;
  const Floats x = random_floats(points);
  const Floats y = random_floats(points);
  const lf::Buffer<float> new_x(device, x);
  const lf::Buffer<float> new_y(device, y);
  rotate.launch(device, {.global = {points}}, points, 0.6F, 0.8F, new_x, new_y);
  require_close(new_x, [&](int i) { return x[i] * 0.6 - y[i] * 0.8; });
  require_close(new_y, [&](int i) { return y[i] * 0.6 + x[i] * 0.8; });
}

/// The map has a cold border, one cell wide.
void spread_heat(const lf::Device& device) {
  const lf::Kernel step("heat", [](lf::Int pitch, lf::Ptr<const float> map, lf::Ptr<float> next) {
    const lf::Int at = (lf::global_id(1) + 1) * pitch + lf::global_id(0) + 1;
    const lf::Int above = at - pitch;
    const lf::Int below = at + pitch;
    const lf::Float around = map[above - 1] + map[above] + map[above + 1] + map[at - 1] +
                             map[at + 1] + map[below - 1] + map[below] + map[below + 1];
    const lf::Float own = map[at];
    next[at] = own - 0.25F * (own - around * 0.125F);
  });
  constexpr int width = 496;
  constexpr int height = 504;
  constexpr int pitch = width + 2;
  const Floats map = random_floats(std::size_t{pitch} * (height + 2));
  const lf::Buffer<float> next(device, map.size());
  step.launch(device, {.global = {width, height}}, pitch, lf::Buffer<float>(device, map), next);
  require_close(next, [&](int at) {
    if (at % pitch == 0 || at % pitch > width || at / pitch == 0 || at / pitch > height) return 0.0;
    double around = -map[at];
    for (int k = 0; k < 9; ++k) around += map[at + (k / 3 - 1) * pitch + k % 3 - 1];
    return map[at] - 0.25 * (map[at] - around / 8);
  });
}

void add_arrays(const lf::Device& device) {
  const lf::Kernel accumulate("accumulate", [](lf::Int count, lf::Int n,
                                               lf::Ptr<lf::Ptr<float>> inputs, lf::Ptr<float> out) {
    const lf::Int i = lf::global_id();
    lf::if_(i < n, [&] {
      lf::Float sum = 0;
      lf::for_(0, count, [&](lf::Int k) { sum += inputs[k][i]; });
      out[i] = sum;
    });
  });
  constexpr int count = 8;
  constexpr int length = 1024;
  std::vector<lf::Buffer<float>> inputs;
  std::vector<double> sums(length);
  for (int k = 0; k < count; ++k) {
    const Floats values = random_floats(length);
    inputs.emplace_back(device, values);
    for (int i = 0; i < length; ++i) sums[i] += values[i];
  }
  const lf::Buffer<float> out(device, length);
  accumulate.launch(device, {.global = {length}}, count, length, inputs, out);
  require_close(out, [&](int i) { return sums[i]; });
}

void report(const char* name, void (*workload)(const lf::Device&), std::int64_t peer_instructions) {
  const lf::Device device = lf::device("vc4-sim");
  const auto totals = [&] { return lf::qpu_stats(device).value_or(lf::QpuStats{}); };
  const lf::QpuStats before = totals();
  workload(device);
  const lf::QpuStats after = totals();
  const std::int64_t instructions = after.instructions - before.instructions;
  fmt::print("| {} | {} | {} | {:.2f} | {:.3f} |\n", name, instructions, peer_instructions,
             static_cast<double>(instructions) / static_cast<double>(peer_instructions),
             static_cast<double>(after.cycles - before.cycles) / clocks_per_millisecond);
}

}  // namespace

int main() try {
  fmt::print("| Kernel | Instructions | QPULib's | Ratio | Modelled ms |\n|---|---|---|---|---|\n");
  report("rotate 192,000 points", rotate_points, 420'059);
  report("3 x 3 heat stencil on 496 x 504 floats", spread_heat, 1'530'200);
  report("add 8 arrays of 1,024 floats through a pointer table", add_arrays, 13'687);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
