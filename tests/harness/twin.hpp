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
  /// A number of this one's type, on its device.
  [[nodiscard]] Twin number(double value) const;
};

/// `array` is `f` of each element, or of each broadcast pair.
Twin each(Array array, const Twin& x, const std::function<double(double)>& f);
Twin each(Array array, const Twin& a, const Twin& b,
          const std::function<double(double, double)>& f);

/// Comparisons give 0 or 1 in the type of their left side.
#define LANEFUSE_TWIN_OPERATOR(symbol)                                                  \
  Twin operator symbol(const Twin& a, const Twin& b);                                   \
  inline Twin operator symbol(const Twin& a, double b) { return a symbol a.number(b); } \
  inline Twin operator symbol(double a, const Twin& b) { return b.number(a) symbol b; }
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
Twin exp(const Twin& x);
Twin log(const Twin& x);
Twin sigmoid(const Twin& x);
Twin minimum(const Twin& a, const Twin& b);
Twin maximum(const Twin& a, const Twin& b);

/// Reductions keep their axes, so every Twin stays a matrix.
enum class Over : std::uint8_t { EachColumn, EachRow, All };
Twin sum(const Twin& x, Over over = Over::All);
Twin prod(const Twin& x, Over over);
Twin min(const Twin& x, Over over = Over::All);
Twin max(const Twin& x, Over over = Over::All);
Twin var(const Twin& x, Over over);
/// In the type of `x`.
Twin argmax(const Twin& x, Over over);

Twin matmul(const Twin& a, const Twin& b);
/// Along each row.
Twin cumulative_sum(const Twin& x);
Twin beside(const std::vector<Twin>& parts);

}  // namespace lanefuse::test
