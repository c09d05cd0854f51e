#include "histogram/operators.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/manipulation.hpp>

#include "harness/host_array.hpp"
#include "harness/within_traits.hpp"

namespace lanefuse::test {

namespace {

Tuple added(const Tuple& a, const Tuple& b) { return {a[0] + b[0]}; }
Tuple larger(const Tuple& a, const Tuple& b) { return {std::max(a[0], b[0])}; }
Tuple best_pair(const Tuple& a, const Tuple& b) {
  return b[0] > a[0] || (b[0] == a[0] && b[1] < a[1]) ? b : a;
}

/// The greatest value with the sum of two more at the inputs that have it: too wide for any swap.
Operator totals_at_the_peak() {
  using Triple = std::tuple<Array, Array, Array>;
  const auto join = [](const Triple& a, const Triple& b) {
    const auto& [peak, x, y] = a;
    const auto& [other, u, v] = b;
    const auto total = [&](const Array& own, const Array& theirs) {
      return where(peak >= other, own, 0) + where(other >= peak, theirs, 0);
    };
    return Triple{maximum(peak, other), total(x, u), total(y, v)};
  };
  return {"locked",
          {float64, int64, int32},
          Monoid{std::tuple{-1e9, 0, 0}, join},
          [](const Tuple& a, const Tuple& b) {
            return a[0] == b[0] ? Tuple{a[0], a[1] + b[1], a[2] + b[2]} : a[0] > b[0] ? a : b;
          }};
}

}  // namespace

const std::vector<Operator>& operators() {
  using Pair = std::tuple<Array, Array>;
  static const std::vector<Operator> all = {
      {"add", {int32}, monoid::add, added},
      {"float_add", {float32}, monoid::add, added},
      {"saturating",
       {int32},
       Monoid{0, [](const Array& a, const Array& b) { return minimum(a + b, 1000); }},
       [](const Tuple& a, const Tuple& b) { return Tuple{std::min(a[0] + b[0], 1000.0)}; },
       0},
      {"argmax", {float32, int32}, monoid::argmax, best_pair},
      {"wide_argmax", {float64, int64}, monoid::argmax, best_pair},
      totals_at_the_peak(),
      {"sum_and_max",
       {int64, float32},
       Monoid{std::tuple{0, -1e9},
              [](const Pair& a, const Pair& b) {
                return Pair{std::get<0>(a) + std::get<0>(b),
                            maximum(std::get<1>(a), std::get<1>(b))};
              }},
       [](const Tuple& a, const Tuple& b) { return Tuple{a[0] + b[0], std::max(a[1], b[1])}; }},
      {"byte_max", {int8}, monoid::max, larger},
      {"small_argmax", {uint8, int16}, monoid::argmax, best_pair, 0},
  };
  return all;
}

const Operator& operator_named(std::string_view name) {
  return *std::ranges::find(operators(), name, &Operator::name);
}

std::vector<std::int64_t> random_keys(std::int64_t count, std::int64_t low, std::int64_t high) {
  std::mt19937 engine(static_cast<unsigned>(count + high));
  std::vector<std::int64_t> keys(count);
  for (std::int64_t& key : keys) key = std::uniform_int_distribution(low, high)(engine);
  return keys;
}

testing::AssertionResult equals_a_loop(const Operator& op, const Case& given, const Device& device,
                                       const HistogramOptions& options) {
  const std::int64_t inputs = std::ssize(given.keys) / given.segments;
  const std::size_t parts = op.types.size();
  const auto shaped = [&](std::int64_t extent, bool has_width) {
    Shape shape = {extent};
    if (given.segments > 1) shape.insert(shape.begin(), given.segments);
    if (has_width && given.width > 1) shape.push_back(given.width);
    return shape;
  };
  std::vector<HostArray> bins;
  std::vector<HostArray> values;
  std::vector<Array> destinations;
  std::vector<Array> uploaded;
  for (unsigned part = 0; part < parts; ++part) {
    bins.push_back(
        HostArray::whole_numbers(shaped(given.bins, true), op.lowest, op.lowest + 9, part));
    values.push_back(
        HostArray::whole_numbers(shaped(inputs, true), op.lowest, op.lowest + 9, 9 + part));
    const DType type = op.types[part] == float64 ? widest_float(device) : op.types[part];
    destinations.push_back(bins.back().upload(type, device));
    uploaded.push_back(values.back().upload(type, device));
  }
  const Array keys = asarray(given.keys, shaped(inputs, false), device).astype(given.key_type);
  eval(keys);
  const std::vector<Array> results =
      reduce_by_index(std::move(destinations), keys, uploaded, op.monoid, options);
  const std::string plan = explain(results);

  Tuple old(parts);
  Tuple value(parts);
  for (std::int64_t at = 0; at < std::ssize(given.keys) * given.width; ++at) {
    const std::int64_t input = at / given.width;
    const std::int64_t key = given.keys[input];
    if (key < 0 || key >= given.bins) continue;
    const std::int64_t bin = (input / inputs * given.bins + key) * given.width + at % given.width;
    for (std::size_t part = 0; part < parts; ++part) {
      old[part] = bins[part].elements[bin];
      value[part] = values[part].elements[at];
    }
    old = op.on_host(old, value);
    for (std::size_t part = 0; part < parts; ++part) bins[part].elements[bin] = old[part];
  }
  for (std::size_t part = 0; part < parts; ++part) {
    if (testing::AssertionResult same = matches(results[part], bins[part]); !same)
      return same << "\n" << op.name << ", part " << part << " of " << plan;
  }
  return testing::AssertionSuccess();
}

}  // namespace lanefuse::test
