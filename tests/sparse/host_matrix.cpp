#include "host_matrix.hpp"

#include <algorithm>
#include <numeric>

namespace lanefuse::test {

namespace {

double fold_line(Fold how, std::vector<double> line) {
  const auto size = static_cast<double>(line.size());
  const double total = std::accumulate(line.begin(), line.end(), 0.0);
  const double nonzero = size - static_cast<double>(std::ranges::count(line, 0));
  double variance = 0;
  for (const double x : line) variance += (x - total / size) * (x - total / size) / size;
  if (how == Fold::Min || how == Fold::ArgMin)
    std::ranges::transform(line, line.begin(), std::negate());
  const double best = first_greatest(line);
  switch (how) {
    case Fold::Sum: return total;
    case Fold::Prod:
      return nonzero < size ? 0 : std::accumulate(line.begin(), line.end(), 1.0, std::multiplies());
    case Fold::Min: return -line[std::lround(best)];
    case Fold::Max: return line[std::lround(best)];
    case Fold::Mean: return total / size;
    case Fold::Var: return variance;
    case Fold::Std: return std::sqrt(variance);
    case Fold::Any: return nonzero > 0;
    case Fold::All: return nonzero == size;
    case Fold::Count: return nonzero;
    default: return best;
  }
}

}  // namespace

Array HostMatrix::upload_sparse(const Device& device) const {
  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> columns;
  std::vector<double> values;
  for (std::int64_t k = 0; k < std::ssize(elements); ++k) {
    if (elements[k] == 0) continue;
    rows.push_back(k / shape[1]);
    columns.push_back(k % shape[1]);
    values.push_back(elements[k]);
  }
  return from_triplets(rows, columns, values, shape, device);
}

HostMatrix random_sparse(std::int64_t rows, std::int64_t columns, double density, unsigned seed) {
  std::mt19937 random(seed);
  return HostArray::tabulate({rows, columns}, [&](const Position& p) {
    const bool is_stored = p[0] == 2 || (p[0] != 1 && random() % 1000 < density * 1000);
    const auto size = static_cast<double>(1 + random() % 9);
    return !is_stored ? 0 : random() % 3 == 0 ? -size : size;
  });
}

HostMatrix random_positive(std::int64_t rows, std::int64_t columns, unsigned seed) {
  return HostMatrix(HostArray::whole_numbers({rows, columns}, 1, 8, seed)) / 8;
}

HostMatrix zip(const HostMatrix& a, const HostMatrix& b,
               const std::function<double(double, double)>& function) {
  const auto extent = [&](int axis) { return a.shape[axis] == 1 ? b.shape[axis] : a.shape[axis]; };
  return HostArray::tabulate({extent(0), extent(1)}, [&](const Position& p) {
    return function(a(p[0], p[1]), b(p[0], p[1]));
  });
}

HostMatrix where(const HostMatrix& test, const HostMatrix& a, const HostMatrix& b) {
  return HostArray::tabulate((test + a + b).shape, [&](const Position& p) {
    return (test(p[0], p[1]) != 0 ? a : b)(p[0], p[1]);
  });
}

HostMatrix matmul(const HostMatrix& a, const HostMatrix& b) {
  return HostArray::tabulate({a.shape[0], b.shape[1]}, [&](const Position& p) {
    double total = 0;
    for (std::int64_t k = 0; k < a.shape[1]; ++k) total += a(p[0], k) * b(k, p[1]);
    return total;
  });
}

HostMatrix beside(const HostMatrix& a, const HostMatrix& b) {
  return HostArray::tabulate({a.shape[0], a.shape[1] + b.shape[1]}, [&](const Position& p) {
    return p[1] < a.shape[1] ? a(p[0], p[1]) : b(p[0], p[1] - a.shape[1]);
  });
}

HostMatrix columns_of(const HostMatrix& x, int first, int stop) {
  return HostArray::tabulate({x.shape[0], stop - first},
                             [&](const Position& p) { return x(p[0], first + p[1]); });
}

HostMatrix running_sum(const HostMatrix& x) {
  return HostArray::tabulate(x.shape, [&](const Position& p) {
    double total = 0;
    for (std::int64_t column = 0; column <= p[1]; ++column) total += x(p[0], column);
    return total;
  });
}

HostMatrix row_numbers(const HostMatrix& x) {
  return HostArray::tabulate({x.shape[0], 1}, [](const Position& p) { return p[0]; });
}

HostMatrix by_channel(const HostMatrix& bias, int pixels) {
  return HostArray::tabulate({1, bias.shape[1] * pixels},
                             [&](const Position& p) { return bias(0, p[1] / pixels); });
}

HostMatrix fold(Fold how, const HostMatrix& x, const std::vector<int>& axes) {
  HostArray result = x.reduce(axes, [&](const auto& line) { return fold_line(how, line); });
  result.shape = x.shape;
  for (const int axis : axes) result.shape[axis] = 1;
  return result;
}

Array fold(Fold how, const Array& x, const std::vector<int>& axes) {
  const ReduceOptions along{.axes = axes, .keepdims = true};
  switch (how) {
    case Fold::Sum: return sum(x, along);
    case Fold::Prod: return prod(x, along);
    case Fold::Min: return min(x, along);
    case Fold::Max: return max(x, along);
    case Fold::Mean: return mean(x, along);
    case Fold::Var: return var(x, along);
    case Fold::Std: return lanefuse::std(x, along);
    case Fold::Any: return any(x, along);
    case Fold::All: return all(x, along);
    case Fold::Count: return count_nonzero(x, along);
    case Fold::ArgMin: return argmin(x, along);
    default: return argmax(x, along);
  }
}

}  // namespace lanefuse::test
