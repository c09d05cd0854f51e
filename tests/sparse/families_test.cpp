// The families of expressions that machine-learning programs are made of, with sparse operands.

#include "harness/devices.hpp"
#include "harness/effort.hpp"
#include "harness/plans.hpp"
#include "host_matrix.hpp"

namespace lanefuse::test {
namespace {

constexpr int height = 23;
constexpr int width = 21;
constexpr int channels = 3;
constexpr int thin = 10;

/// X, Y and Z are sparse; D is dense of their shape. The others are dense factors and vectors.
template <class M>
struct Operands {
  M X, Y, Z, D, U, V, v, y;
};

template <class M>
M total(const M& x) {
  return fold(Fold::Sum, x);
}
template <class M>
M rs(const M& x) {
  return fold(Fold::Sum, x, {1});
}
template <class M>
M cs(const M& x) {
  return fold(Fold::Sum, x, {0});
}
template <class M>
M row_max(const M& x) {
  return fold(Fold::Max, x, {1});
}
template <class M>
M sq(const M& x) {
  return x * x;
}
template <class M>
M softmax(const M& x) {
  return exp(x - row_max(x)) / rs(exp(x - row_max(x)));
}
/// The half keeps the divisor from zero, where the dense oracle would give NaN.
template <class M>
M normalised(const M& x) {
  return x / (rs(x) + 0.5);
}
template <class M>
M distances(const M& x, const M& centres) {
  return rs(sq(centres)).T() - 2 * matmul(x, centres.T());
}

class Families : public OnEachDevice {
 protected:
  const Operands<HostMatrix> host_ = {
      random_sparse(height, width, 0.3, 1), random_sparse(height, width, 0.4, 2),
      random_sparse(height, width, 0.5, 3), random_positive(height, width, 4),
      random_positive(height, thin, 5),     random_positive(width, thin, 6),
      random_positive(width, 1, 7),         random_positive(height, 1, 8)};

  [[nodiscard]] Operands<Array> uploaded() const {
    const auto dense = [&](const HostMatrix& x) { return x.upload(float64, device()); };
    return {host_.X.upload_sparse(device()),
            host_.Y.upload_sparse(device()),
            host_.Z.upload_sparse(device()),
            dense(host_.D),
            dense(host_.U),
            dense(host_.V),
            dense(host_.v),
            dense(host_.y)};
  }

  /// `passes` kernels read the stored values of `big`.
  static void check(const char* text, bool sparse, int passes, const Array& big,
                    const Array& actual, const HostMatrix& expected) {
    EXPECT_EQ(passes_over(big, {actual}), passes) << text;
    EXPECT_EQ(actual.is_sparse(), sparse) << text;
    EXPECT_TRUE(matches(actual, expected, 1e-10)) << text;
  }
};

#define LANEFUSE_CHECK(is_sparse, passes, ...)                                 \
  {                                                                            \
    const auto run = [](const auto& operands) {                                \
      const auto& [X, Y, Z, D, U, V, v, y] = operands;                         \
      return __VA_ARGS__;                                                      \
    };                                                                         \
    const Operands<Array> arrays = uploaded();                                 \
    check(#__VA_ARGS__, is_sparse, passes, arrays.X, run(arrays), run(host_)); \
  }
// The storage of the result, and how many kernels read the values of X. Sparse rows are reduced
// in balanced pieces, so whatever needs a finished row total or X' takes a pass of its own.
#define SPARSE(passes, ...) LANEFUSE_CHECK(true, passes, __VA_ARGS__)
#define DENSE(passes, ...) LANEFUSE_CHECK(false, passes, __VA_ARGS__)

// clang-format off
TEST_P(Families, Cell) {
  DENSE(1, sigmoid(X))
  DENSE(1, 10 + floor(round(abs((X + Y) * Z))))
  SPARSE(1, sqrt(abs(X)) - Y)
  SPARSE(1, X * total(Y) * y / v.T())
  DENSE(1, X + y - v.T())
  DENSE(1, total(X * Y * Z) + total(X + Y + Z) + total(sq(X + 7 * Y)))
  DENSE(1, matmul(columns_of(X * Y, 0, 1).T(), columns_of(X * Y, 0, 1)))
  DENSE(1, beside(fold(Fold::Min, X - 7 * Y), fold(Fold::Max, X - 7 * Y)))
  DENSE(1, fold(Fold::Min, 2 * log(abs(X) + 1), {0}) + cs(2 * log(abs(X) + 1)))
  DENSE(2, fold(Fold::Prod, X, {1}) + fold(Fold::Prod, X, {0}))
  SPARSE(1, where(isnan(sqrt(X)), 0, sqrt(X)))
  SPARSE(1, X % 4 + floor_divide(Y, 4))
  SPARSE(1, logical_xor(X, Y))
  SPARSE(1, bitwise_and(whole(X), whole(Y)))
  SPARSE(1, (X > 0) * D)
  SPARSE(1, where(X > 2, D, Y))
  DENSE(1, where(X > 2, Y, D))
  SPARSE(1, minimum(minimum(X, Y), Z))
  SPARSE(1, X * (real(y < v.T()) + 7))
  SPARSE(1, X * ((X + 3) * y))
  SPARSE(1, X * (row_numbers(X) + 1) / (row_numbers(v).T() + 1))
  DENSE(1, X + row_numbers(X) - row_numbers(v).T())
  DENSE(1, total(X * row_numbers(X)))
  DENSE(1, X + by_channel(columns_of(v.T(), 0, channels), width / channels))
  SPARSE(1, X * by_channel(columns_of(v.T(), 0, channels), width / channels))
  DENSE(2, [](const auto& a) { return (a + 1) + (a + 2) + total((a + 1) * (a + 2)) + rs((a + 1) * (a + 2)); }(5 * (7 * X + 6) + 4))
}

TEST_P(Families, MultiAggregate) {
  DENSE(1, beside(fold(Fold::Min, X > 7), fold(Fold::Max, X > 7)))
  DENSE(1, beside(total(X > 7), total(equal(X, 3))))
  DENSE(1, beside(total(X * Y), beside(total(sq(X)), total(sq(Y)))))
  DENSE(1, beside(total(D * X), beside(total(Y * Z), total(X * Y * Z))))
  DENSE(1, beside(fold(Fold::Min, X), beside(fold(Fold::Max, X), total(X))))
}

TEST_P(Families, RowChains) {
  DENSE(2, matmul(X.T(), matmul(X, 3 * v)))
  DENSE(2, matmul(X.T(), y + 2 - y * (1 - y) * matmul(X, v)))
  DENSE(2, matmul(X.T(), matmul(X, v) - y))
  DENSE(2, matmul(X.T(), U * matmul(X, V)))
  DENSE(1, matmul(U.T(), X))
  DENSE(1, matmul(X.T(), Y))
  DENSE(2, [](const auto& x, const auto& p, const auto& w) {
    return matmul(x.T(), p * matmul(x, w) - p * rs(p * matmul(x, w))); }(X, columns_of(D, 2, 2 + thin), V))
  DENSE(1, matmul(X.T(), columns_of(D, 0, 4) - columns_of(Y > 0, 0, 4)))
  DENSE(2, [](const auto& x, const auto& labels, const auto& o) {
    return total(sq(o)) / 2 + matmul(x.T(), o * labels); }(X, y, maximum(0, 1 - y * matmul(X, v))))
  DENSE(2, [](const auto& x, const auto& d) {
    const auto nearest = real(d <= fold(Fold::Min, d, {1}));
    const auto p = nearest / rs(nearest);
    return matmul(p.T(), x) / cs(p).T(); }(X, distances(X, V.T())))
  DENSE(1, [](const auto& d) {
    return rs(equal(running_sum(d <= fold(Fold::Min, d, {1})), 0)); }(distances(X, V.T())))
  DENSE(1, running_sum(X))
}

TEST_P(Families, RowAggregates) {
  DENSE(4, softmax(X) * (Y - rs(softmax(X) * Y)))
  DENSE(2, normalised(X - fold(Fold::ArgMax, X, {1})))
  DENSE(3, cs(normalised(X)) + total(normalised(X)))
  SPARSE(3, normalised(normalised(abs(X))) * (normalised(X) - 1))
  SPARSE(2, logical_xor(normalised(X) > 0.1, Y))
  DENSE(2, sigmoid(normalised(X)) + 1 / (1 - normalised(X)))
  SPARSE(2, X / (real(rs(not_equal(X, 0))) + 0.5))
  DENSE(2, cs(X < rs(X)) + 2 * cs(X <= rs(X)) + 3 * cs(X > rs(X)) + 5 * cs(X >= rs(X)) + 7 * cs(equal(X, rs(X))) + 11 * cs(not_equal(X, rs(X))))
  DENSE(2, columns_of(X, 0, 1) - rs(X) + rs(Y))
  DENSE(1, total(fold(Fold::Min, X, {1})))
  DENSE(3, total(X + fold(Fold::Var, X, {1})))
  SPARSE(2, X / (rs(minimum(minimum(X, Y), Z)) + 0.5))
  DENSE(1, beside(matmul(X, v), y) - row_max(beside(matmul(X, v), y)))
  DENSE(2, beside(beside(normalised(X), Y), Z))
  SPARSE(1, X * rs(D * v.T()) * X)
  DENSE(2, abs(X) * D + rs(X * v.T()))
  DENSE(2, (7 + X + X - 7 + (sq(X) <= 7)) / (row_max(X) + 0.5))
}

TEST_P(Families, Outer) {
  DENSE(1, total(X * log(matmul(U, V.T()) + 1e-6)))
  SPARSE(1, X / (matmul(U, V.T()) + 1e-6))
  DENSE(1, matmul(X / matmul(U, V.T()), V))
  DENSE(1, matmul(U.T(), X / (matmul(U, V.T()) + 1e-6)))
  DENSE(1, matmul(U.T(), X / (matmul(U, V.T()) + 1e-6)).T())
  DENSE(1, matmul(not_equal(X, 0) * (matmul(U, V.T()) + 1e-6), V))
  SPARSE(1, X * sigmoid(matmul(V, U.T()).T()))
  SPARSE(1, X * matmul(U, columns_of(D.T(), 1, 1 + thin).T()))
  DENSE(1, X + 1 / matmul(U, V.T()))
}

TEST_P(Families, Mixed) {
  DENSE(1, total(not_equal(X, 0) * sq(matmul(U, V.T()) - X)))
  DENSE(1, matmul(not_equal(X, 0) * (matmul(U, V.T()) - X), V) + U)
  DENSE(1, total(Y + X * matmul(U, V.T())) + total(D + X * matmul(U, V.T())))
  DENSE(1, [](const auto& shared) { return rs(shared) + cs(shared); }(X * exp(matmul(U, V.T()))))
  DENSE(1, total(sq(rs(not_equal(X, 0) * (X - sqrt(rs(sq(U)) + distances(U, V)))))))
  SPARSE(1, X * (Y + matmul(U, V.T())))
  SPARSE(1, X * matmul(columns_of(Y, 0, thin), V.T()))
}  // clang-format on

TEST_P(Families, TheOuterLossIsOneKernelAndItsMerge) {
  const Array s = random_sparse(2000, 1500, 0.05, 1).upload_sparse(device());
  const Array u = random_positive(2000, thin, 2).upload(float64, device());
  const Array v = random_positive(1500, thin, 3).upload(float64, device());
  const Array loss = sum(s * log(matmul(u, v.T()) + 1e-6));
  const fusion::Plan plan = plan_of({loss});
  ASSERT_EQ(plan.tasks.size(), 1) << explain(loss);
  EXPECT_LE(plan.tasks.front().launches.size(), 2) << explain(loss);
  for (const Array& operand : {s, u, v}) EXPECT_EQ(passes_over(operand, {loss}), 1);
}

TEST_P(Families, EveryReductionCountsTheZeros) {
  // The long row needs several rounds of pieces, and the negative matrix has its maxima unstored.
  for (const HostMatrix& host : {random_sparse(9, 300, 0.01, 1), 0 - abs(host_.X)}) {
    const Array x = host.upload_sparse(device());
    for (int how = 0; how <= static_cast<int>(Fold::ArgMax); ++how) {
      for (const std::vector<int>& axes : {std::vector{0}, {1}, {0, 1}}) {
        EXPECT_TRUE(matches(fold(Fold(how), x, axes), fold(Fold(how), host, axes), 1e-10))
            << "fold " << how << " along " << testing::PrintToString(axes);
      }
    }
  }
}

TEST_P(Families, PartsOfAnyWidthConcatenate) {
  const int rows = is_interpreted() ? 3 : 260;
  const std::array widths = {0, 1, 31, 257, 5000};
  for (std::size_t k = 0; k < widths.size(); ++k) {
    const HostMatrix left = random_sparse(rows, widths[k], 0.05, k);
    const HostMatrix right = random_sparse(rows, widths[(k + 1) % widths.size()], 0.05, k + 9);
    const Array other =
        k % 2 == 0 ? right.upload_sparse(device()) : right.upload(float64, device());
    EXPECT_TRUE(matches(beside(left.upload_sparse(device()), other), beside(left, right))) << k;
  }
}

TEST_P(Families, RandomExpressionsMatch) {
  for (int seed = 0; seed < effort(12, 300); ++seed) {
    std::mt19937 random(seed);
    const int order = 1 + static_cast<int>(random() % 20);
    const int rank = 1 + static_cast<int>(random() % 4);
    std::vector<HostMatrix> hosts = {
        random_sparse(order, order, 0.2, random()), random_sparse(order, order, 0, random()),
        random_positive(order, order, random()), random_positive(order, rank, random())};
    std::vector<Array> arrays = {hosts[0].upload_sparse(device()), hosts[1].upload_sparse(device()),
                                 hosts[2].upload(float64, device()),
                                 hosts[3].upload(float64, device())};
    hosts[3] = matmul(hosts[3], hosts[3].T());
    arrays[3] = matmul(arrays[3], arrays[3].T());
    for (int step = 0; step < 8; ++step) {
      const std::array choices = {random() % 8, random() % 2 * (hosts.size() - 1),
                                  random() % hosts.size()};
      const auto combine = [&]<class M>(std::vector<M>& list) {
        const M a = list[choices[1]];
        const M b = list[choices[2]];
        switch (choices[0]) {
          case 0: return list.push_back(a + b);
          case 1: return list.push_back(a * b.T() / 8);
          case 2: return list.push_back(a / (abs(b) + 1));
          case 3: return list.push_back(maximum(a, b).T());
          case 4: return list.push_back(a * row_max(b) / 8);
          case 5: return list.push_back(matmul(a, b) / 64);
          case 6: return list.push_back(a - cs(b) / 8);
          default: return list.push_back(list[1] * (a - b));
        }
      };
      combine(hosts);
      combine(arrays);
    }
    const ScopedOptions options({.fusion = seed % 4 != 0});
    EXPECT_TRUE(matches(arrays.back(), hosts.back(), 1e-10)) << "seed " << seed;
  }
}

LANEFUSE_ON_EACH_DEVICE(Families);

}  // namespace
}  // namespace lanefuse::test
