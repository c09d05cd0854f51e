#include <limits>

#include <fmt/core.h>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/plans.hpp"
#include "operands.hpp"

namespace lanefuse::test {
namespace {

using std::vector;
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

class SparseMatrix : public OnEachDevice {
 protected:
  /// 0 2 0 over 3 0 4.
  [[nodiscard]] Array small() const {
    return from_triplets(vector{1, 0, 1, 1}, vector{2, 1, 0, 2}, vector<float>{1, 2, 3, 3}, {2, 3},
                         device());
  }
};

TEST_P(SparseMatrix, IsBuiltAndTakenApart) {
  const Array s = small();
  EXPECT_TRUE(is_sparse(s));
  EXPECT_EQ(nnz(s), 3);
  EXPECT_TRUE(holds(s, {2, 3}, {0, 2, 0, 3, 0, 4}));
  EXPECT_FALSE(s.to_dense().is_sparse());
  EXPECT_FALSE((to_dense(s) * 2).is_sparse());
  EXPECT_TRUE(holds(triplets(s).rows, {3}, {0, 1, 1}));
  const auto [starts, columns, values] = csr_parts(to_csr(to_dense(s)));
  EXPECT_TRUE(holds(starts, {3}, {0, 1, 3}));
  EXPECT_TRUE(holds(from_csr(starts, columns, -values, {2, 3}).T(), {3, 2}, {0, -3, -2, 0, 0, -4}));
  EXPECT_TRUE(holds(with_values(s, 1), {2, 3}, {0, 1, 0, 1, 0, 1}));
  EXPECT_THAT(to_string(s), testing::EndsWith("[3, 0, 4]], dtype=float32, sparse, nnz=3)"));
  const Array moved = s.to(lanefuse::device("check"));
  EXPECT_TRUE(moved.is_sparse());
  EXPECT_TRUE(holds(moved.T().T(), {2, 3}, {0, 2, 0, 3, 0, 4}));
}

TEST_P(SparseMatrix, IsStoredDenselyByAFillAndAScatter) {
  const Twin twin = sparse_twin(random_sparse(67, 45, 0.05, 1), device());
  const auto& [s, host] = twin;
  const auto expect_scattered = [](const Array& view, const HostArray& expected) {
    EXPECT_THAT(explain(view), testing::HasSubstr("scatters"));
    EXPECT_TRUE(matches(view, expected));
  };
  expect_scattered(to_dense(s), host);
  expect_scattered(to_dense(s).T(), twin.T().host);
  expect_scattered(flatten(s), {{67 * 45}, host.elements});
  for (const DType type : supported(device(), {int8, float16, float32, float64})) {
    // Leaves memory of the same size in the pool, so that a missing zero shows.
    eval(ones(host.shape, type, device()) + arange(45, type, device()));
    EXPECT_TRUE(matches(to_dense(s.astype(type)), host)) << to_string(type);
  }
  EXPECT_TRUE(matches(to_dense(s / sum(abs(s))), (twin / sum(abs(twin))).host,
                      for_widest_float(device(), 1e-12, 0x1p-23)));

  const auto both = compile([](const Array& x) {
    const Array dense = to_dense(x);
    return std::pair{dense, dense - max(dense, {.axes = {1}, .keepdims = true})};
  });
  for (const int factor : {1, -2}) {
    const auto [dense, shifted] = both(s * factor);
    const Twin scaled = twin * factor;
    EXPECT_TRUE(matches(dense, scaled.host));
    EXPECT_TRUE(matches(shifted, (scaled - max(scaled, Over::EachRow)).host));
  }
}

TEST_P(SparseMatrix, ALoneEntryIsScatteredToAnyPlace) {
  for (const Shape& shape : {Shape{1, 5}, Shape{5, 1}, Shape{3, 2}}) {
    for (std::int64_t place = 0; place < shape[0] * shape[1]; ++place) {
      const HostArray host = HostArray::tabulate(
          shape, [&](const Position& p) { return p[0] * shape[1] + p[1] == place ? 7 : 0; });
      EXPECT_TRUE(matches(to_dense(sparse_twin(host, device()).array), host));
    }
  }
}

TEST_P(SparseMatrix, IsNotStoredDenselyToFeedOtherWork) {
  const Array s = sparse_twin(random_sparse(67, 45, 0.05, 1), device()).array;
  const Array shifted = to_dense(s) + 1;
  EXPECT_EQ(plan_of({shifted}).tasks.size(), 1);
  EXPECT_THAT(explain(shifted), testing::HasSubstr(fmt::format("int32({},)", s.nnz())));
}

TEST_P(SparseMatrix, RefusesBadParts) {
  const vector<float> two = {1, 2};
  expect_error<IndexError>(
      [&] { from_triplets(vector{0, 2}, vector{0, 0}, two, {2, 2}, device()); },
      {"from_triplets", "entry 1 is at (2, 0)", "matrix_test.cpp"});
  expect_error<IndexError>(
      [&] { from_triplets(vector{0, 0}, vector<std::uint64_t>{0, ~0ULL}, two, {2, 2}, device()); },
      {"element 1 of the columns is 18446744073709551615"});
  expect_error<ShapeError>([&] { from_triplets(vector{0}, vector{0, 0}, two, {2, 2}, device()); },
                           {"rows", "2 are needed"});
  expect_error<InvalidArgument>(
      [&] { from_csr(vector{0, 3, 2}, vector{0, 0}, two, {2, 2}, device()); },
      {"row 1 starts at 3"});
  expect_error<ShapeError>([&] { to_csr(ones({3}, device())); }, {"two axes"});
  expect_error<TypeError>([&] { triplets(ones({3, 3}, device())); }, {"to_csr"});
}

TEST_P(SparseMatrix, ZeroPreservingFunctionsStaySparse) {
  const Array s = small();
  for (const Array& x :
       {-s, tanh(s), pow(s, 2), pow(s.astype(int32), 3), s != 0, clip(s, -1, 1),
        abs(s.astype(float16)), permute_dims(s), map([](Float v) { return v * 3; }, s)}) {
    EXPECT_TRUE(x.is_sparse()) << x;
    EXPECT_EQ(count_nonzero(x).item<int>(), 3);
  }
  for (const Array& x :
       {s + 1, cos(s), s == 0, s > -1, 1 / s, pow(s, 0), clip(s, 1, 2), s + zeros_like(s)}) {
    EXPECT_FALSE(x.is_sparse()) << x;
  }
}

TEST_P(SparseMatrix, UnstoredEntriesStayZeroAgainstNan) {
  LANEFUSE_NEEDS_IEEE_FLOATS();
  const Array s = small();
  const Array nans = full({2, 3}, nan, device());
  EXPECT_TRUE(holds(nans * s, {2, 3}, {0, nan, 0, nan, 0, nan}));
  EXPECT_TRUE(holds(s / 0 * 0, {2, 3}, {0, nan, 0, nan, 0, nan}));
  EXPECT_TRUE(holds(to_csr(nans) * s, {2, 3}, {0, nan, 0, nan, 0, nan}));
  EXPECT_TRUE(holds(s * expand_dims(nans), {1, 2, 3}, {0, nan, 0, nan, 0, nan}));
  EXPECT_TRUE(holds(to_csr(s[Slice{0, 1}]) * nans, {2, 3}, {0, nan, 0, 0, nan, 0}));
  EXPECT_TRUE(holds(matmul(s, asarray({nan, 1.0, 1.0}, device())), {2}, {2, nan}));
  EXPECT_TRUE(holds(max(s * nan, {.axes = {0}}), {3}, {nan, nan, nan}));
  EXPECT_TRUE(holds(argmin(s * nan, {.axes = {1}}), {2}, {1, 0}));
}

TEST_P(SparseMatrix, MultipliesVectorsAndBatches) {
  const Array s = small();
  EXPECT_TRUE(holds(matmul(asarray({1, 10}, device()), s), {3}, {30, 2, 40}));
  EXPECT_TRUE(holds(matmul(s, reshape(arange(6, device()), {2, 3, 1})), {2, 2, 1}, {2, 8, 8, 29}));
  EXPECT_TRUE(holds(vecdot(s, arange(3, device())), {2}, {2, 8}));
  EXPECT_TRUE(holds(reduce(s, monoid::min, {.axes = {1}}), {2}, {0, 0}));
}

TEST_P(SparseMatrix, MayBeEmpty) {
  const Array none = to_csr(zeros({2, 3}, device()));
  EXPECT_EQ(none.nnz(), 0);
  EXPECT_TRUE(holds(none + small(), {2, 3}, {0, 2, 0, 3, 0, 4}));
  EXPECT_TRUE(holds(matmul(none, ones({3}, device())), {2}, {0, 0}));
  const Twin twin{none, {{2, 3}, vector<double>(6)}};
  for (int how = 0; const Twin& result : every_reduction(twin, Over::EachColumn)) {
    EXPECT_TRUE(holds(result.array, {1, 3}, {0, 0, 0})) << how;
    ++how;
  }
  for (int how = 0; const Twin& result : every_reduction(twin, Over::All)) {
    EXPECT_TRUE(holds(result.array, {1, 1}, {0})) << how;
    ++how;
  }
  const Array flat = to_csr(zeros({0, 3}, device()));
  EXPECT_TRUE(abs(flat * 2).T().is_sparse());
  EXPECT_TRUE(holds(sum(flat, {.axes = {0}}), {3}, {0, 0, 0}));
  EXPECT_TRUE(holds(matmul(flat.T(), ones({0}, device())), {3}, {0, 0, 0}));
}

TEST_P(SparseMatrix, PassesThroughCompile) {
  int traces = 0;
  const auto scale = compile([&](Array s, Array factor) {
    ++traces;
    return std::tuple(s * factor, sum(s, {.axes = {0}}));
  });
  const Array s = small();
  scale(s, 5.0);
  const auto [scaled, sums] = scale(-s, 2.0);
  EXPECT_EQ(traces, 1);
  EXPECT_TRUE(scaled.is_sparse());
  EXPECT_TRUE(holds(scaled, {2, 3}, {0, -4, 0, -6, 0, -8}));
  EXPECT_TRUE(holds(sums, {3}, {-3, -2, -4}));
  EXPECT_TRUE(holds(std::get<1>(scale(to_csr(flip(s)), 2.0)), {3}, {4, 2, 3}));
}

TEST_P(SparseMatrix, LongChainsEvaluateThemselves) {
  Array s = small();
  for (int step = 0; step < 3000; ++step) s = -s;
  EXPECT_TRUE(s.is_sparse());
  EXPECT_TRUE(holds(s, {2, 3}, {0, 2, 0, 3, 0, 4}));
}

TEST_P(SparseMatrix, HugeProductsAreNeverFormed) {
  const int order = is_interpreted() ? 3000 : 100'000;
  for (const int rank : {4, 40}) {
    if (is_interpreted() && rank > 4) continue;
    const Array s = from_triplets(vector{0, 7, order - 1}, vector{order - 1, 7, 2},
                                  vector<float>{1, 2, 3}, {order, order}, device());
    const Array u =
        broadcast_to(reshape(arange(order, float32, device()), {-1, 1}), {order, rank}) + 1;
    const Array v = ones({order, rank}, device()) / rank;
    eval(u, v);
    for (const bool fusion : {true, false}) {
      const ScopedOptions options({.fusion = fusion});
      const std::int64_t before = stats(device()).peak_bytes;
      const double loss = 2 * std::log(8) + 3 * std::log(order);
      EXPECT_NEAR(sum(s * log(matmul(u, v.T()) + 1e-6)).item<double>(), loss, 1e-4);
      EXPECT_NEAR(sum(matmul(u.T(), s / matmul(u, v.T()))).item<double>(), 6 * rank, 1e-3);
      EXPECT_EQ(argmax(s + s.T()).item<std::int64_t>(), std::int64_t{7} * order + 7);
      EXPECT_LT(stats(device()).peak_bytes - before, 4 * u.nbytes());
    }
    EXPECT_THAT(to_string(s), testing::HasSubstr("[0, 0, 3, ..., 0, 0, 0]]"));
  }
}

TEST_P(SparseMatrix, ADenseResultTooLargeNamesItsOperation) {
  const Array s =
      from_triplets(vector{0}, vector{0}, vector{1.0f}, {10, 1'000'000'000'000}, device());
  expect_error<OutOfMemory>([&] { eval(exp(s)); }, {"exp", "dense", "(10, 1000000000000)"});
  EXPECT_EQ(sum(s * exp(s - 1)).item<float>(), 1);
}

LANEFUSE_ON_EACH_DEVICE(SparseMatrix);

}  // namespace
}  // namespace lanefuse::test
