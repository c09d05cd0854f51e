#include "harness/twin.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduction.hpp>

#include "harness/within_traits.hpp"

namespace lanefuse::test {

namespace {

using Line = std::vector<double>;

std::vector<int> axes_of(Over over) {
  return over == Over::All ? std::vector{0, 1} : std::vector{static_cast<int>(over)};
}

ReduceOptions options_for(Over over) { return {.axes = axes_of(over), .keepdims = true}; }

Twin reduced(const Array& array, const Twin& x, Over over,
             const std::function<double(const Line&)>& fold) {
  HostArray host = x.host.reduce(axes_of(over), fold);
  host.shape = x.host.shape;
  for (const int axis : axes_of(over)) host.shape[axis] = 1;
  return {x.array.dtype() == bool_ ? array : array.astype(x.array.dtype()), std::move(host)};
}

double total(const Line& line) { return std::accumulate(line.begin(), line.end(), 0.0); }
double average(const Line& line) { return total(line) / static_cast<double>(line.size()); }
double nonzeros(const Line& line) {
  return static_cast<double>(std::ssize(line) - std::ranges::count(line, 0));
}

double variance(Line line) {
  const double centre = average(line);
  for (double& v : line) v = (v - centre) * (v - centre);
  return average(line);
}

double floored_remainder(double x, double y) { return x - y * std::floor(x / y); }

/// A host number that leaves the type of `other` as it is.
Operand number_for(const Twin& other, double value) {
  if (is_floating(other.array.dtype())) return value;
  return static_cast<std::int64_t>(value);
}

Array without_bools(const Array& result, const Twin& like) {
  return result.dtype() == bool_ ? result.astype(like.array.dtype()) : result;
}

}  // namespace

Twin Twin::T() const {
  return {array.T(), HostArray::tabulate({host.shape[1], host.shape[0]}, [&](const Position& at) {
            return host.at({at[1], at[0]});
          })};
}

Twin Twin::columns(std::int64_t begin, std::int64_t end) const {
  return {array[{Slice{}, Slice{begin, end}}],
          HostArray::tabulate({host.shape[0], end - begin},
                              [&](const Position& at) { return host.at({at[0], at[1] + begin}); })};
}

Twin Twin::as(DType type) const {
  return each(array.astype(type), *this, [&](double v) -> double {
    if (type == bool_) return v != 0;
    return is_floating(type) ? v : std::trunc(v);
  });
}

Twin Twin::number(double value) const {
  const Array real = full({1, 1}, value, widest_float(array.device()), array.device());
  return {is_floating(array.dtype()) ? full({1, 1}, value, array.dtype(), array.device())
                                     : real.astype(array.dtype()),
          {{1, 1}, {value}}};
}

Twin each(Array array, const Twin& x, const std::function<double(double)>& f) {
  HostArray host = x.host;
  std::ranges::transform(host.elements, host.elements.begin(), f);
  return {std::move(array), std::move(host)};
}

Twin each(Array array, const Twin& a, const Twin& b,
          const std::function<double(double, double)>& f) {
  Shape shape = a.host.shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) shape[axis] = b.host.shape[axis];
  }
  return {std::move(array), HostArray::tabulate(shape, [&](const Position& at) {
            return f(a.host.at(at), b.host.at(at));
          })};
}

#define LANEFUSE_TWIN_OPERATOR(symbol, on_host)                           \
  Twin operator symbol(const Twin& a, const Twin& b) {                    \
    return each(without_bools(a.array symbol b.array, a), a, b, on_host); \
  }                                                                       \
  Twin operator symbol(const Twin& a, double b) {                         \
    return each(without_bools(a.array symbol number_for(a, b), a), a,     \
                [b](double x) { return std::invoke(on_host, x, b); });    \
  }                                                                       \
  Twin operator symbol(double a, const Twin& b) {                         \
    return each(without_bools(number_for(b, a) symbol b.array, b), b,     \
                [a](double y) { return std::invoke(on_host, a, y); });    \
  }
LANEFUSE_TWIN_OPERATOR(+, std::plus())
LANEFUSE_TWIN_OPERATOR(-, std::minus())
LANEFUSE_TWIN_OPERATOR(*, std::multiplies())
LANEFUSE_TWIN_OPERATOR(/, std::divides())
LANEFUSE_TWIN_OPERATOR(%, floored_remainder)
LANEFUSE_TWIN_OPERATOR(<, std::less())
LANEFUSE_TWIN_OPERATOR(<=, std::less_equal())
LANEFUSE_TWIN_OPERATOR(>, std::greater())
LANEFUSE_TWIN_OPERATOR(>=, std::greater_equal())
LANEFUSE_TWIN_OPERATOR(==, std::equal_to())
LANEFUSE_TWIN_OPERATOR(!=, std::not_equal_to())
#undef LANEFUSE_TWIN_OPERATOR

Twin abs(const Twin& x) {
  return each(abs(x.array), x, [](double v) { return std::fabs(v); });
}
Twin sqrt(const Twin& x) {
  return each(sqrt(x.array), x, [](double v) { return std::sqrt(v); });
}
Twin exp(const Twin& x) {
  return each(exp(x.array), x, [](double v) { return std::exp(v); });
}
Twin log(const Twin& x) {
  return each(log(x.array), x, [](double v) { return std::log(v); });
}

Twin sigmoid(const Twin& x) {
  return each(sigmoid(x.array), x, [](double v) { return 1 / (1 + std::exp(-v)); });
}

Twin isnan(const Twin& x) {
  return each(isnan(x.array), x, [](double v) { return std::isnan(v); });
}

Twin minimum(const Twin& a, const Twin& b) {
  return each(minimum(a.array, b.array), a, b, [](double x, double y) { return std::min(x, y); });
}

Twin maximum(const Twin& a, const Twin& b) {
  return each(maximum(a.array, b.array), a, b, [](double x, double y) { return std::max(x, y); });
}

Twin maximum(double a, const Twin& b) {
  return each(maximum(number_for(b, a), b.array), b, [a](double y) { return std::max(a, y); });
}

Twin floor_divide(const Twin& a, double b) {
  return each(floor_divide(a.array, number_for(a, b)), a,
              [b](double x) { return std::floor(x / b); });
}

Twin logical_xor(const Twin& a, const Twin& b) {
  return each(logical_xor(a.array, b.array), a, b,
              [](double x, double y) { return (x != 0) != (y != 0); });
}

Twin bitwise_and(const Twin& a, const Twin& b) {
  return each(bitwise_and(a.array, b.array), a, b,
              [](double x, double y) { return std::lround(x) & std::lround(y); });
}

Twin sum(const Twin& x, Over over) {
  return reduced(sum(x.array, options_for(over)), x, over, total);
}

Twin prod(const Twin& x, Over over) {
  return reduced(prod(x.array, options_for(over)), x, over, [](const Line& line) {
    return std::accumulate(line.begin(), line.end(), 1.0, std::multiplies());
  });
}

Twin min(const Twin& x, Over over) {
  return reduced(min(x.array, options_for(over)), x, over,
                 [](const Line& line) { return std::ranges::min(line); });
}

Twin max(const Twin& x, Over over) {
  return reduced(max(x.array, options_for(over)), x, over,
                 [](const Line& line) { return std::ranges::max(line); });
}

Twin mean(const Twin& x, Over over) {
  return reduced(mean(x.array, options_for(over)), x, over, average);
}

Twin var(const Twin& x, Over over) {
  return reduced(var(x.array, options_for(over)), x, over, variance);
}

Twin deviation(const Twin& x, Over over) {
  return reduced(lanefuse::std(x.array, options_for(over)), x, over,
                 [](const Line& line) { return std::sqrt(variance(line)); });
}

Twin any(const Twin& x, Over over) {
  return reduced(any(x.array, options_for(over)), x, over,
                 [](const Line& line) { return nonzeros(line) > 0; });
}

Twin all(const Twin& x, Over over) {
  return reduced(all(x.array, options_for(over)), x, over,
                 [](const Line& line) { return std::ranges::count(line, 0) == 0; });
}

Twin count_nonzero(const Twin& x, Over over) {
  return reduced(count_nonzero(x.array, options_for(over)), x, over, nonzeros);
}

Twin argmin(const Twin& x, Over over) {
  return reduced(argmin(x.array, options_for(over)), x, over, [](Line line) {
    std::ranges::transform(line, line.begin(), std::negate());
    return first_greatest(line);
  });
}

Twin argmax(const Twin& x, Over over) {
  return reduced(argmax(x.array, options_for(over)), x, over, first_greatest);
}

Twin matmul(const Twin& a, const Twin& b) {
  const std::int64_t depth = a.host.shape[1];
  const std::int64_t width = b.host.shape[1];
  return {matmul(a.array, b.array),
          HostArray::tabulate({a.host.shape[0], width}, [&](const Position& at) {
            double dot = 0;
            for (std::int64_t k = 0; k < depth; ++k) {
              dot += a.host.elements[at[0] * depth + k] * b.host.elements[k * width + at[1]];
            }
            return dot;
          })};
}

Twin cumulative_sum(const Twin& x) {
  HostArray host = x.host;
  for (auto row = host.elements.begin(); row != host.elements.end(); row += host.shape[1]) {
    std::partial_sum(row, row + host.shape[1], row);
  }
  const DType type = x.array.dtype() == bool_ ? int64 : x.array.dtype();
  return {cumulative_sum(x.array, {.axis = 1, .dtype = type}), std::move(host)};
}

Twin floor(const Twin& x) {
  return each(floor(x.array), x, [](double v) { return std::floor(v); });
}
Twin round(const Twin& x) {
  return each(round(x.array), x, [](double v) { return std::nearbyint(v); });
}

Twin where(const Twin& condition, const Twin& a, const Twin& b) {
  return {where(condition.array.astype(bool_), a.array, b.array),
          HostArray::tabulate(a.host.shape, [&](const Position& at) {
            return (condition.host.at(at) != 0 ? a : b).host.at(at);
          })};
}

Twin max_pool(const Twin& x, int window) {
  const Shape shape = {x.host.shape[0], x.host.shape[1] - window + 1};
  return {max(sliding_window_view(x.array, {window}), {.axes = -1}),
          HostArray::tabulate(shape, [&](const Position& at) {
            const auto first = x.host.elements.begin() + at[0] * x.host.shape[1] + at[1];
            return *std::max_element(first, first + window);
          })};
}

Twin beside(const std::vector<Twin>& parts) {
  std::vector<Array> arrays;
  Shape shape = {parts.front().host.shape[0], 0};
  for (const Twin& part : parts) {
    arrays.push_back(part.array);
    shape[1] += part.host.shape[1];
  }
  return {concat(arrays, 1), HostArray::tabulate(shape, [&](Position at) {
            auto part = parts.begin();
            for (; at[1] >= part->host.shape[1]; ++part) at[1] -= part->host.shape[1];
            return part->host.at(at);
          })};
}

}  // namespace lanefuse::test
