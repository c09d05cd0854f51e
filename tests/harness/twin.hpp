#pragma once

// Matrix algebra done twice: lazily on a device, and by plain float64 loops on the host.

#include "harness/host_array.hpp"

namespace lanefuse::test {

/// An array and what plain loops say that it holds.
struct Twin {
  Array array;
  HostArray host;

  static Twin of(const HostArray& host, DType type, const Device& device) {
    return {host.upload(type, device), host};
  }
  [[nodiscard]] Twin T() const;
  [[nodiscard]] Twin columns(std::int64_t begin, std::int64_t end) const;
  /// Converts as the device does, except that floats are not rounded.
  [[nodiscard]] Twin as(DType type) const;
  /// A number of this one's type, on its device.
  [[nodiscard]] Twin number(double value) const;
};

/// `array` is `f` of each element, or of each broadcast pair.
Twin each(Array array, const Twin& x, const std::function<double(double)>& f);
Twin each(Array array, const Twin& a, const Twin& b,
          const std::function<double(double, double)>& f);

/// Comparisons give 0 or 1 in the type of their first Twin. A number reaches the library as a host
/// number, since its value decides whether a result is sparse.
#define LANEFUSE_TWIN_OPERATOR(symbol)                \
  Twin operator symbol(const Twin& a, const Twin& b); \
  Twin operator symbol(const Twin& a, double b);      \
  Twin operator symbol(double a, const Twin& b);
LANEFUSE_TWIN_OPERATOR(+)
LANEFUSE_TWIN_OPERATOR(-)
LANEFUSE_TWIN_OPERATOR(*)
LANEFUSE_TWIN_OPERATOR(/)
LANEFUSE_TWIN_OPERATOR(%)
LANEFUSE_TWIN_OPERATOR(<)
LANEFUSE_TWIN_OPERATOR(<=)
LANEFUSE_TWIN_OPERATOR(>)
LANEFUSE_TWIN_OPERATOR(>=)
LANEFUSE_TWIN_OPERATOR(==)
LANEFUSE_TWIN_OPERATOR(!=)
#undef LANEFUSE_TWIN_OPERATOR

Twin abs(const Twin& x);
Twin floor(const Twin& x);
Twin round(const Twin& x);
Twin sqrt(const Twin& x);
Twin exp(const Twin& x);
Twin log(const Twin& x);
Twin sigmoid(const Twin& x);
Twin isnan(const Twin& x);
Twin minimum(const Twin& a, const Twin& b);
Twin maximum(const Twin& a, const Twin& b);
Twin maximum(double a, const Twin& b);
Twin where(const Twin& condition, const Twin& a, const Twin& b);
Twin floor_divide(const Twin& a, double b);
Twin logical_xor(const Twin& a, const Twin& b);
Twin bitwise_and(const Twin& a, const Twin& b);

/// Reductions keep their axes, so every Twin stays a matrix, and the type of `x` unless it is bool.
enum class Over : std::uint8_t { EachColumn, EachRow, All };
Twin sum(const Twin& x, Over over = Over::All);
Twin prod(const Twin& x, Over over);
Twin min(const Twin& x, Over over = Over::All);
Twin max(const Twin& x, Over over = Over::All);
Twin mean(const Twin& x, Over over);
Twin var(const Twin& x, Over over);
Twin deviation(const Twin& x, Over over);
Twin any(const Twin& x, Over over);
Twin all(const Twin& x, Over over);
Twin count_nonzero(const Twin& x, Over over);
Twin argmin(const Twin& x, Over over);
Twin argmax(const Twin& x, Over over);

Twin matmul(const Twin& a, const Twin& b);
/// Along each row.
Twin cumulative_sum(const Twin& x);
/// The greatest of each `window` neighbours along a row.
Twin max_pool(const Twin& x, int window);
Twin beside(const std::vector<Twin>& parts);

}  // namespace lanefuse::test
