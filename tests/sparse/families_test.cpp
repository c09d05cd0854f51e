// The families of expressions that machine-learning programs are made of, with sparse operands.

#include <cmath>
#include <random>

#include "harness/devices.hpp"
#include "harness/effort.hpp"
#include "harness/plans.hpp"
#include "operands.hpp"

namespace lanefuse::test {
namespace {

constexpr int height = 23;
constexpr int width = 21;
constexpr int channels = 3;
constexpr int thin = 10;

Twin rs(const Twin& x) { return sum(x, Over::EachRow); }
Twin cs(const Twin& x) { return sum(x, Over::EachColumn); }
Twin row_max(const Twin& x) { return max(x, Over::EachRow); }
Twin sq(const Twin& x) { return x * x; }
/// Twin's comparisons give numbers, but sparse bools must work too.
Twin mask(const Twin& x) { return x.as(bool_); }
Twin softmax(const Twin& x) { return exp(x - row_max(x)) / rs(exp(x - row_max(x))); }
/// The half keeps the divisor from zero, where the dense oracle would give NaN.
Twin normalised(const Twin& x) { return x / (rs(x) + 0.5); }
Twin distances(const Twin& x, const Twin& centres) {
  return rs(sq(centres)).T() - 2 * matmul(x, centres.T());
}

Twin where(const Twin& test, int a, const Twin& b) {
  return each(where(mask(test).array, a, b.array), test, b,
              [a](double chosen, double other) { return chosen != 0 ? a : other; });
}

/// A column of 0, 1, 2 and so on, as tall as `x`.
Twin row_numbers(const Twin& x) {
  return {expand_dims(arange(x.array.shape(0), x.array.dtype(), x.array.device()), 1),
          HostArray::tabulate({x.array.shape(0), 1}, [](const Position& at) { return at[0]; })};
}

/// Repeats each element of the row `bias` for the `pixels` columns of its channel.
Twin by_channel(const Twin& bias, int pixels) {
  return {reshape(broadcast_to(bias.array.T(), {bias.array.size(), pixels}), {1, -1}),
          HostArray::tabulate({1, bias.array.size() * pixels}, [&](const Position& at) {
            return bias.host.at({0, at[1] / pixels});
          })};
}

/// All the elements of `x` as one column.
Twin as_column(const Twin& x) {
  return {reshape(x.array, {-1, 1}), {{x.array.size(), 1}, x.host.elements}};
}

class Families : public OnEachDevice {
 protected:
  /// X, Y and Z are sparse; D is dense of their shape. The others are dense factors and vectors.
  struct Operands {
    Twin X, Y, Z, D, U, V, v, y;
  };

  [[nodiscard]] Twin sparse(int rows, int columns, double density, unsigned seed) const {
    return sparse_twin(random_sparse(rows, columns, density, seed), device());
  }

  /// Multiples of 1/8 from 1/8 to 1.
  [[nodiscard]] Twin positive(int rows, int columns, unsigned seed) const {
    HostArray host = HostArray::whole_numbers({rows, columns}, 1, 8, seed);
    for (double& element : host.elements) element /= 8;
    return Twin::of(host, widest_float(device()), device());
  }

  /// `passes` kernels read the stored values of X.
  void check(const char* text, bool is_sparse, int passes, Twin (*make)(const Operands&)) const {
    const Operands operands = {sparse(height, width, 0.3, 1), sparse(height, width, 0.4, 2),
                               sparse(height, width, 0.5, 3), positive(height, width, 4),
                               positive(height, thin, 5),     positive(width, thin, 6),
                               positive(width, 1, 7),         positive(height, 1, 8)};
    const Twin result = make(operands);
    EXPECT_EQ(passes_over(operands.X.array, {result.array}), passes) << text;
    EXPECT_EQ(result.array.is_sparse(), is_sparse) << text;
    EXPECT_TRUE(matches(result.array, result.host, for_widest_float(device(), 1e-10))) << text;
  }
};

#define LANEFUSE_CHECK(is_sparse, passes, ...)                          \
  check(#__VA_ARGS__, is_sparse, passes, [](const Operands& operands) { \
    const auto& [X, Y, Z, D, U, V, v, y] = operands;                    \
    return __VA_ARGS__;                                                 \
  });
// The storage of the result, and how many kernels read the values of X. Sparse rows are reduced
// in balanced pieces, so whatever needs a finished row total or X' takes a pass of its own.
#define SPARSE(passes, ...) LANEFUSE_CHECK(true, passes, __VA_ARGS__)
#define DENSE(passes, ...) LANEFUSE_CHECK(false, passes, __VA_ARGS__)

// clang-format off
TEST_P(Families, Cell) {
  DENSE(1, sigmoid(X))
  DENSE(1, 10 + floor(round(abs((X + Y) * Z))))
  SPARSE(1, sqrt(abs(X)) - Y)
  SPARSE(1, X * sum(Y) * y / v.T())
  DENSE(1, X + y - v.T())
  DENSE(1, sum(X * Y * Z) + sum(X + Y + Z) + sum(sq(X + 7 * Y)))
  DENSE(1, matmul((X * Y).columns(0, 1).T(), (X * Y).columns(0, 1)))
  DENSE(1, beside({min(X - 7 * Y), max(X - 7 * Y)}))
  DENSE(1, min(2 * log(abs(X) + 1), Over::EachColumn) + cs(2 * log(abs(X) + 1)))
  DENSE(2, prod(X, Over::EachRow) + prod(X, Over::EachColumn))
  SPARSE(1, where(isnan(sqrt(X)), 0, sqrt(X)))
  SPARSE(1, X % 4 + floor_divide(Y, 4))
  SPARSE(1, logical_xor(X, Y))
  SPARSE(1, bitwise_and(X.as(int32), Y.as(int32)))
  SPARSE(1, mask(X > 0) * D)
  SPARSE(1, where(X > 2, D, Y))
  DENSE(1, where(X > 2, Y, D))
  SPARSE(1, where(X.number(1), X, Y))
  SPARSE(1, minimum(minimum(X, Y), Z))
  SPARSE(1, X * ((y < v.T()) + 7))
  SPARSE(1, X * ((X + 3) * y))
  SPARSE(1, X * (row_numbers(X) + 1) / (row_numbers(v).T() + 1))
  DENSE(1, X + row_numbers(X) - row_numbers(v).T())
  DENSE(1, sum(X * row_numbers(X)))
  DENSE(1, X + by_channel(v.T().columns(0, channels), width / channels))
  SPARSE(1, X * by_channel(v.T().columns(0, channels), width / channels))
  DENSE(2, [](const Twin& a) { return (a + 1) + (a + 2) + sum((a + 1) * (a + 2)) + rs((a + 1) * (a + 2)); }(5 * (7 * X + 6) + 4))
}

TEST_P(Families, MultiAggregate) {
  DENSE(1, beside({min(mask(X > 7)), max(mask(X > 7))}))
  DENSE(1, beside({sum(mask(X > 7)), sum(mask(X == 3))}))
  DENSE(1, beside({sum(mask(X > 7)), sum(sq(X > 7))}))
  DENSE(1, beside({sum(X * Y), beside({sum(sq(X)), sum(sq(Y))})}))
  DENSE(1, beside({sum(D * X), beside({sum(Y * Z), sum(X * Y * Z)})}))
  DENSE(1, beside({min(X), beside({max(X), sum(X)})}))
  DENSE(1, [](const Twin& a, const Twin& b) {
    return beside({matmul(a.T(), a), matmul(a.T(), b), matmul(b.T(), b)}); }(as_column(X), as_column(Y)))
}

TEST_P(Families, RowChains) {
  DENSE(2, matmul(X.T(), matmul(X, 3 * v)))
  DENSE(2, matmul(X.T(), 3 * matmul(X, v)))
  DENSE(2, matmul(X.T(), y + 2 - y * (1 - y) * matmul(X, v)))
  DENSE(2, matmul(X.T(), matmul(X, v) - y))
  DENSE(1, matmul(X.T(), U.columns(1, 2) - y))
  DENSE(1, y - matmul(X, v))
  DENSE(2, matmul(X.T(), matmul(X, V)))
  DENSE(2, matmul(X.T(), U * matmul(X, V)))
  DENSE(1, matmul(U.T(), X))
  DENSE(1, matmul(X.T(), Y))
  DENSE(2, [](const Twin& x, const Twin& p, const Twin& w) {
    return matmul(x.T(), p * matmul(x, w) - p * rs(p * matmul(x, w))); }(X, D.columns(2, 2 + thin), V))
  DENSE(1, matmul(X.T(), D.columns(0, 4) - mask(Y > 0).columns(0, 4)))
  DENSE(2, [](const Twin& x, const Twin& labels, const Twin& o) {
    return sum(sq(o)) / 2 + matmul(x.T(), o * labels); }(X, y, maximum(0, 1 - y * matmul(X, v))))
  DENSE(2, [](const Twin& x, const Twin& d) {
    const Twin nearest = d <= min(d, Over::EachRow);
    const Twin p = nearest / rs(nearest);
    return matmul(p.T(), x) / cs(p).T(); }(X, distances(X, V.T())))
  DENSE(1, [](const Twin& d) {
    return rs(mask(cumulative_sum(mask(d <= min(d, Over::EachRow))) == 0)); }(distances(X, V.T())))
  DENSE(1, cumulative_sum(X))
}

TEST_P(Families, RowAggregates) {
  DENSE(4, softmax(X) * (Y - rs(softmax(X) * Y)))
  DENSE(2, normalised(X - argmax(X, Over::EachRow)))
  DENSE(3, cs(normalised(X)) + sum(normalised(X)))
  SPARSE(3, normalised(normalised(abs(X))) * (normalised(X) - 1))
  SPARSE(2, logical_xor(mask(normalised(X) > 0.1), Y))
  // In float32, a share that is a whole number of hundredths may fall just short of it.
  if (device().supports(float64)) {
    SPARSE(2, bitwise_and((normalised(X) * 100).as(int32), Y.as(int32)))
  }
  DENSE(2, sigmoid(normalised(X)) + 1 / (1 - normalised(X)))
  SPARSE(2, X / (rs(mask(X != 0)).as(X.array.dtype()) + 0.5))
  DENSE(2, cs(mask(X < rs(X))) + 2 * cs(mask(X <= rs(X))) + 3 * cs(mask(X > rs(X))) + 5 * cs(mask(X >= rs(X))) + 7 * cs(mask(X == rs(X))) + 11 * cs(mask(X != rs(X))))
  DENSE(2, X.columns(0, 1) - rs(X) + rs(Y))
  DENSE(1, sum(min(X, Over::EachRow)))
  DENSE(3, sum(X + var(X, Over::EachRow)))
  SPARSE(2, X / (rs(minimum(minimum(X, Y), Z)) + 0.5))
  DENSE(1, beside({matmul(X, v), y}) - row_max(beside({matmul(X, v), y})))
  DENSE(1, beside({matmul(X, v), y * 0}))
  DENSE(1, [](const Twin& both) { return both - row_max(both); }(beside({matmul(X, v), y * 0 + 7})))
  DENSE(2, beside({beside({normalised(X), Y}), Z}))
  SPARSE(1, X * rs(D * v.T()) * X)
  DENSE(2, max_pool(X - mean(X, Over::EachRow), 3))
  DENSE(2, abs(X) * D + rs(X * v.T()))
  DENSE(2, (7 + X + X - 7 + mask(sq(X) <= 7)) / (row_max(X) + 0.5))
}

TEST_P(Families, Outer) {
  DENSE(1, sum(X * log(matmul(U, V.T()) + 1e-6)))
  SPARSE(1, X / (matmul(U, V.T()) + 1e-6))
  DENSE(1, matmul(X / matmul(U, V.T()), V))
  DENSE(1, matmul(U.T(), X / (matmul(U, V.T()) + 1e-6)))
  DENSE(1, matmul(U.T(), X / (matmul(U, V.T()) + 1e-6)).T())
  DENSE(1, matmul(mask(X != 0) * (matmul(U, V.T()) + 1e-6), V))
  SPARSE(1, X * sigmoid(matmul(V, U.T()).T()))
  SPARSE(1, X * matmul(U, D.T().columns(1, 1 + thin).T()))
  DENSE(1, X + 1 / matmul(U, V.T()))
}

TEST_P(Families, Mixed) {
  DENSE(1, sum(mask(X != 0) * sq(matmul(U, V.T()) - X)))
  DENSE(1, matmul(mask(X != 0) * (matmul(U, V.T()) - X), V) + U)
  DENSE(1, sum(Y + X * matmul(U, V.T())) + sum(D + X * matmul(U, V.T())))
  DENSE(1, [](const Twin& shared) { return rs(shared) + cs(shared); }(X * exp(matmul(U, V.T()))))
  DENSE(1, sum(sq(rs(mask(X != 0) * (X - sqrt(rs(sq(U)) + distances(U, V)))))))
  SPARSE(1, X * (Y + matmul(U, V.T())))
  SPARSE(1, X * matmul(Y.columns(0, thin), V.T()))
  DENSE(1, matmul(D.T(), matmul(D, v) * rs(X)))
  DENSE(1, softmax(D) * rs(D + X))
}
// clang-format on

TEST_P(Families, TheOuterLossIsOneKernelAndItsMerge) {
  const Array s = sparse(2000, 1500, 0.05, 1).array;
  const Array u = positive(2000, thin, 2).array;
  const Array v = positive(1500, thin, 3).array;
  const Array loss = sum(s * log(matmul(u, v.T()) + 1e-6));
  const fusion::Plan plan = plan_of({loss});
  ASSERT_EQ(plan.tasks.size(), 1) << explain(loss);
  EXPECT_LE(plan.tasks.front().launches.size(), 2) << explain(loss);
  for (const Array& operand : {s, u, v}) EXPECT_EQ(passes_over(operand, {loss}), 1);
}

TEST_P(Families, EveryReductionCountsTheZeros) {
  // The long row needs several rounds of pieces, and the negative matrix has its maxima unstored.
  const HostArray negative = (0 - abs(sparse(height, width, 0.3, 1))).host;
  for (const Twin& x : {sparse(9, 300, 0.01, 1), sparse_twin(negative, device())}) {
    for (const Over over : {Over::EachColumn, Over::EachRow, Over::All}) {
      for (int how = 0; const Twin& result : every_reduction(x, over)) {
        EXPECT_TRUE(matches(result.array, result.host, for_widest_float(device(), 1e-10)))
            << "reduction " << how << " to " << result.host.shape;
        ++how;
      }
    }
  }
}

TEST_P(Families, PartsOfAnyWidthConcatenate) {
  const int rows = is_interpreted() ? 3 : 260;
  const std::array widths = {0, 1, 31, 257, 5000};
  for (std::size_t k = 0; k < widths.size(); ++k) {
    const Twin left = sparse(rows, widths[k], 0.05, k);
    const Twin right = sparse(rows, widths[(k + 1) % widths.size()], 0.05, k + 9);
    const Twin dense = Twin::of(right.host, widest_float(device()), device());
    for (const Twin& both : {beside({left, right}), beside({left, dense}), beside({dense, left})}) {
      if (widths[k] > 0) {
        EXPECT_EQ(passes_over(left.array, {both.array}), 1) << k;
      }
      EXPECT_TRUE(matches(both.array, both.host)) << k;
    }
  }
}

TEST_P(Families, RandomExpressionsMatch) {
  for (int seed = 0; seed < effort(12, 300); ++seed) {
    std::mt19937 random(seed);
    const int order = 1 + static_cast<int>(random() % 20);
    const int rank = 1 + static_cast<int>(random() % 4);
    std::vector<Twin> list = {sparse(order, order, 0.2, random()),
                              sparse(order, order, 0, random()), positive(order, order, random()),
                              positive(order, rank, random())};
    list[3] = matmul(list[3], list[3].T());
    for (int step = 0; step < 8; ++step) {
      const auto move = random() % 8;
      const Twin a = list[random() % 2 * (list.size() - 1)];
      const Twin b = list[random() % list.size()];
      list.push_back([&] {
        switch (move) {
          case 0: return a + b;
          case 1: return a * b.T() / 8;
          case 2: return a / (abs(b) + 1);
          case 3: return maximum(a, b).T();
          case 4: return a * row_max(b) / 8;
          case 5: return matmul(a, b) / 64;
          case 6: return a - cs(b) / 8;
          default: return list[1] * (a - b);
        }
      }());
    }
    const ScopedOptions options({.fusion = seed % 4 != 0});
    EXPECT_TRUE(matches(list.back().array, list.back().host, for_widest_float(device(), 1e-10)))
        << "seed " << seed;
  }
}

LANEFUSE_ON_EACH_DEVICE(Families);

}  // namespace
}  // namespace lanefuse::test
