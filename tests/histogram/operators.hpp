#pragma once

// Operators of each update class, written once for the library and once for a sequential loop.

#include <functional>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <lanefuse/reduce_by_index.hpp>

namespace lanefuse::test {

using Tuple = std::vector<double>;

struct Operator {
  std::string name;
  std::vector<DType> types;
  Monoid monoid;
  std::function<Tuple(const Tuple&, const Tuple&)> on_host;
  /// Values and destinations are whole numbers from this to 9 more, so every order gives one
  /// result.
  int lowest = -3;
};

/// Between them they take hardware atomics, each width of compare-and-swap, and locks.
const std::vector<Operator>& operators();
const Operator& operator_named(std::string_view name);

struct Case {
  std::int64_t bins = 0;
  /// For all the segments, one after another.
  std::vector<std::int64_t> keys;
  std::int64_t segments = 1;
  std::int64_t width = 1;
  DType key_type = int32;
};

/// `count` keys from `low` to `high`.
std::vector<std::int64_t> random_keys(std::int64_t count, std::int64_t low, std::int64_t high);

/// Random values go into a random destination.
testing::AssertionResult equals_a_loop(const Operator& op, const Case& given, const Device& device,
                                       const HistogramOptions& options);

}  // namespace lanefuse::test
