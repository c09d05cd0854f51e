#pragma once

// The oracle for sparse results: dense float64 matrices with operators, so that an expression is
// written once and run both here and on a device.

#include <cmath>
#include <random>

#include <lanefuse/lanefuse.hpp>

#include "harness/host_array.hpp"

namespace lanefuse::test {

struct HostMatrix : HostArray {
  HostMatrix(HostArray array) : HostArray(std::move(array)) {}
  HostMatrix(double number) : HostArray{{1, 1}, {number}} {}

  [[nodiscard]] double operator()(std::int64_t row, std::int64_t column) const {
    return elements[(shape[0] == 1 ? 0 : row) * shape[1] + (shape[1] == 1 ? 0 : column)];
  }
  [[nodiscard]] HostMatrix T() const {
    return tabulate({shape[1], shape[0]}, [&](const Position& p) { return (*this)(p[1], p[0]); });
  }
  /// A sparse float64 matrix, made from triplets.
  [[nodiscard]] Array upload_sparse(const Device& device) const;
};

/// Whole numbers from -9 to 9. Row 1 is empty, row 2 is full, and the others get `density`.
HostMatrix random_sparse(std::int64_t rows, std::int64_t columns, double density, unsigned seed);
/// Multiples of 1/8 from 1/8 to 1.
HostMatrix random_positive(std::int64_t rows, std::int64_t columns, unsigned seed);

HostMatrix zip(const HostMatrix& a, const HostMatrix& b,
               const std::function<double(double, double)>& function);
HostMatrix matmul(const HostMatrix& a, const HostMatrix& b);
HostMatrix beside(const HostMatrix& a, const HostMatrix& b);
HostMatrix columns_of(const HostMatrix& x, int first, int stop);
inline Array beside(const Array& a, const Array& b) { return concat({a, b}, 1); }
inline Array columns_of(const Array& x, int first, int stop) {
  return x[{Slice{}, Slice{first, stop}}];
}

/// Along each row.
HostMatrix running_sum(const HostMatrix& x);
inline Array running_sum(const Array& x) { return cumulative_sum(x, {.axis = 1}); }
/// A column of 0, 1, 2 and so on, as tall as `x`.
HostMatrix row_numbers(const HostMatrix& x);
inline Array row_numbers(const Array& x) {
  return expand_dims(arange(x.shape(0), float64, x.device()), 1);
}
/// Repeats each element of the row `bias` for the `pixels` columns of its channel.
HostMatrix by_channel(const HostMatrix& bias, int pixels);
inline Array by_channel(const Array& bias, int pixels) {
  return reshape(broadcast_to(bias.T(), {bias.size(), pixels}), {1, -1});
}

enum class Fold : std::uint8_t {
  Sum,
  Prod,
  Min,
  Max,
  Mean,
  Var,
  Std,
  Any,
  All,
  Count,
  ArgMin,
  ArgMax
};
/// The result keeps both axes.
HostMatrix fold(Fold how, const HostMatrix& x, const std::vector<int>& axes = {0, 1});
Array fold(Fold how, const Array& x, const std::vector<int>& axes = {0, 1});

#define LANEFUSE_HOST_BINARY(name, formula)                                 \
  inline HostMatrix name(const HostMatrix& a, const HostMatrix& b) {        \
    return zip(a, b, [](double x, double y) -> double { return formula; }); \
  }
#define LANEFUSE_HOST_UNARY(name, formula)                                \
  inline HostMatrix name(const HostMatrix& a) {                           \
    return zip(a, a, [](double x, double) -> double { return formula; }); \
  }
// clang-format off
LANEFUSE_HOST_BINARY(operator+, x + y)
LANEFUSE_HOST_BINARY(operator-, x - y)
LANEFUSE_HOST_BINARY(operator*, x * y)
LANEFUSE_HOST_BINARY(operator/, x / y)
LANEFUSE_HOST_BINARY(operator%, x - y * std::floor(x / y))
LANEFUSE_HOST_BINARY(operator<, x < y)
LANEFUSE_HOST_BINARY(operator<=, x <= y)
LANEFUSE_HOST_BINARY(operator>, x > y)
LANEFUSE_HOST_BINARY(operator>=, x >= y)
LANEFUSE_HOST_BINARY(equal, x == y)
LANEFUSE_HOST_BINARY(not_equal, x != y)
LANEFUSE_HOST_BINARY(minimum, std::min(x, y))
LANEFUSE_HOST_BINARY(maximum, std::max(x, y))
LANEFUSE_HOST_BINARY(floor_divide, std::floor(x / y))
LANEFUSE_HOST_BINARY(logical_xor, (x != 0) != (y != 0))
LANEFUSE_HOST_BINARY(bitwise_and, std::lround(x) & std::lround(y))
LANEFUSE_HOST_UNARY(abs, std::fabs(x))
LANEFUSE_HOST_UNARY(sqrt, std::sqrt(x))
LANEFUSE_HOST_UNARY(exp, std::exp(x))
LANEFUSE_HOST_UNARY(log, std::log(x))
LANEFUSE_HOST_UNARY(floor, std::floor(x))
LANEFUSE_HOST_UNARY(round, std::nearbyint(x))
LANEFUSE_HOST_UNARY(sigmoid, 1 / (1 + std::exp(-x)))
LANEFUSE_HOST_UNARY(isnan, std::isnan(x))
LANEFUSE_HOST_UNARY(whole, std::trunc(x))
LANEFUSE_HOST_UNARY(real, x)
// clang-format on
inline Array whole(const Array& x) { return x.astype(int32); }
inline Array real(const Array& x) { return x.astype(float64); }
HostMatrix where(const HostMatrix& test, const HostMatrix& a, const HostMatrix& b);

}  // namespace lanefuse::test
