#include "workloads.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

namespace bench {

namespace {

using Floats = std::vector<float>;
using Doubles = std::vector<double>;

std::mt19937 generator;

Floats random_floats(std::size_t count) {
  Floats values(count);
  std::ranges::generate(values, [] { return std::uniform_real_distribution<float>()(generator); });
  return values;
}

int random_below(int limit) { return std::uniform_int_distribution(0, limit - 1)(generator); }

Workload saxpy() {
  constexpr int n = 1 << 24;
  const Floats x = random_floats(n);
  const Floats y = random_floats(n);
  Doubles expected(n);
  for (int i = 0; i < n; ++i) expected[i] = 0.5 * x[i] + y[i];
  return {"2^24", {n}, {256}, {n, 0.5F, x, y}, expected};
}

Workload reduction() {
  constexpr int n = 1 << 24;
  constexpr int group = 256;
  const Floats x = random_floats(n);
  Doubles sums(n / group);
  for (int i = 0; i < n; ++i) sums[i / group] += x[i];
  return {"2^24", {n}, {group}, {n, x, LocalBytes{group * sizeof(float)}, Floats(n / group)}, sums};
}

Workload matmul() {
  constexpr int n = 768;
  constexpr std::size_t elements = n * n;
  const Floats a = random_floats(elements);
  const Floats b = random_floats(elements);
  Doubles c(elements);
  for (int row = 0; row < n; ++row) {
    for (int k = 0; k < n; ++k) {
      for (int j = 0; j < n; ++j) c[row * n + j] += double{a[row * n + k]} * b[k * n + j];
    }
  }
  return {"768 x 768", {n, n}, {16, 16}, {n, a, b, Floats(elements)}, c};
}

Workload stencil() {
  constexpr int width = 4000;
  constexpr int height = 3008;
  const Floats in = random_floats(std::size_t{width} * height);
  Doubles out(in.begin(), in.end());
  for (int y = 1; y < height - 1; ++y) {
    for (int at = y * width + 1; at < (y + 1) * width - 1; ++at) {
      out[at] = 0.2 * (out[at] + in[at - 1] + in[at + 1] + in[at - width] + in[at + width]);
    }
  }
  return {"4000 x 3008", {width, height}, {16, 16}, {width, height, in, Floats(in.size())}, out};
}

Workload nbody() {
  constexpr int n = 4096;
  constexpr float softening = 0.01F;
  const Floats bodies = random_floats(4 * n);
  Doubles forces(bodies.size());
  for (int i = 0; i < 4 * n; i += 4) {
    for (int j = 0; j < 4 * n; j += 4) {
      std::array<double, 3> r = {};
      for (int d = 0; d < 3; ++d) r[d] = double{bodies[j + d]} - bodies[i + d];
      const double squared = std::inner_product(r.begin(), r.end(), r.begin(), double{softening});
      for (int d = 0; d < 3; ++d)
        forces[i + d] += r[d] * bodies[j + 3] / squared / std::sqrt(squared);
    }
  }
  return {"4096 bodies", {n}, {64}, {n, softening, bodies, Floats(bodies.size())}, forces};
}

Workload mandelbrot() {
  constexpr int size = 1024;
  constexpr int limit = 256;
  Doubles counts;
  for (int at = 0; at < size * size; ++at) {
    const int row = at / size;
    const double cx = -2 + 3.0 * (at % size) / size;
    const double cy = -1.5 + 3.0 * row / size;
    int count = 0;
    for (double x = 0, y = 0; count < limit && x * x + y * y <= 4; ++count) {
      const double old_x = std::exchange(x, x * x - y * y + cx);
      y = 2 * old_x * y + cy;
    }
    counts.push_back(count);
  }
  return {"1024 x 1024", {size, size},
          {16, 16},      {size, limit, std::vector<int>(counts.size())},
          counts,        0,
          0.005};
}

Workload histogram() {
  constexpr int n = 1 << 24;
  constexpr int bins = 256;
  std::vector<std::uint8_t> values(n);
  Doubles counts(bins);
  for (std::uint8_t& value : values) ++counts[value = random_below(bins)];
  return {"2^24 bytes", {1 << 18}, {256}, {n, values, std::vector<int>(bins)}, counts, 0};
}

Workload spmv() {
  constexpr int rows = 1 << 18;
  std::vector<int> starts = {0};
  while (starts.size() <= rows) starts.push_back(starts.back() + 1 + random_below(31));
  std::vector<int> columns(starts.back());
  std::ranges::generate(columns, [] { return random_below(rows); });
  const Floats values = random_floats(columns.size());
  const Floats x = random_floats(rows);
  Doubles y(rows);
  for (int row = 0; row < rows; ++row) {
    std::sort(columns.begin() + starts[row], columns.begin() + starts[row + 1]);
    for (int k = starts[row]; k < starts[row + 1]; ++k) y[row] += double{values[k]} * x[columns[k]];
  }
  return {
      "2^18 rows of 1 to 31", {rows}, {64}, {rows, starts, columns, values, x, Floats(rows)}, y};
}

constexpr std::array<NamedWorkload, 8> all = {{{"saxpy", saxpy},
                                               {"reduction", reduction},
                                               {"matmul", matmul},
                                               {"stencil", stencil},
                                               {"nbody", nbody},
                                               {"mandelbrot", mandelbrot},
                                               {"histogram", histogram},
                                               {"spmv", spmv}}};

}  // namespace

std::span<const NamedWorkload> workloads() { return all; }

}  // namespace bench
