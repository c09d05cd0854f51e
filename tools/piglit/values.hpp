#pragma once

// The numbers in a test's arguments: reading them, and comparing results with them.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <lanefuse/dtype.hpp>

namespace piglit {

using Bytes = std::vector<std::byte>;

/// An OpenCL C scalar or vector.
struct Type {
  /// From a name such as "uchar4". Throws std::invalid_argument.
  static Type named(const std::string& name);

  [[nodiscard]] std::size_t stored_lanes() const { return lanes == 3 ? 4 : lanes; }
  [[nodiscard]] std::size_t bytes() const { return stored_lanes() * itemsize(element); }

  lanefuse::DType element = lanefuse::int32;
  std::size_t lanes = 1;
};

struct Tolerance {
  double amount = 0;
  /// The amount counts representable numbers, and is not a difference.
  bool in_ulps = false;
  /// Where a NaN or an infinity is expected, nothing is compared.
  bool only_finite = false;
};

/// `count` values as they lie in memory, taking `numbers` again from the start as often as needed.
Bytes encode(Type type, std::size_t count, std::span<const std::string> numbers);

/// The first lane of `actual` that is too far from `expected`, in words. Any NaN equals any other.
std::optional<std::string> first_difference(Type type, const Bytes& expected, const Bytes& actual,
                                            Tolerance tolerance);

}  // namespace piglit
