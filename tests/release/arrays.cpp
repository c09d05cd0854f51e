#include <sstream>

#include "values.hpp"

namespace {

TEST(Release, AnArraysMembers) {
  const lf::Array x = matrix();
  EXPECT_EQ(x.shape(), (lf::Shape{2, lf::Integer(3U)}));
  EXPECT_THAT((std::vector<std::int64_t>{x.shape(-1), x.ndim(), x.size(), x.nbytes(), x.nnz()}),
              testing::ElementsAre(3, 2, 6, 24, 6));
  EXPECT_TRUE(x.is_evaluated() && !x.is_sparse() && x.dtype() == lf::float32);
  EXPECT_VALUES(x.T()[0] + x.mT()[1].to(x.device()), 3, 9);
  EXPECT_EQ((x[{-1, lf::newaxis, lf::Slice{2, 3}, lf::ellipsis}].astype(lf::int8).item<int>()), 6);
  std::ostringstream shown;
  shown << x[0] << x.shape() << x.dtype() << x.device();
  EXPECT_EQ(shown.str(),
            lf::to_string(x[0]) + lf::to_string(x.shape()) + "float32" + x.device().name());
}

/// As the library's own, its errors name the line that called it.
lf::Array shifted_stack(lf::Input first, lf::Inputs others, lf::Operand shift) {
  const lf::Caller caller = first.caller;
  others.arrays.insert(others.arrays.begin(), first.array);
  const lf::Array stacked = lf::stack({others.arrays, others.caller});
  return lf::add({stacked, caller},
                 shift.scalar ? lf::Operand(*shift.scalar, shift.caller) : shift.array);
}

TEST(Release, ParameterTypes) {
  EXPECT_VALUES(shifted_stack(floats({1}), {floats({2})}, 10), 11, 12);
  EXPECT_FALSE(lf::Axes().list());
  const lf::NewAxis added = lf::newaxis;
  const lf::Ellipsis rest = lf::ellipsis;
  EXPECT_VALUES((matrix()[{added, rest, lf::Slice{.start = 1, .stop = 3, .step = 2}}]), 2, 5);
  EXPECT_EQ(lf::Extents(2, 3).dimensions, 2);
  const lf::nn::Size2d size(2, 3);
  EXPECT_EQ(size.height * size.width, 6);
  static_assert(std::same_as<lf::Buffer<int>::value_type, lf::Int::recorded_type>);
}

TEST(Release, Creation) {
  const lf::Device here = lf::default_device();
  const lf::Array x = lf::asarray(std::vector{1, 2}, {2}, here);
  EXPECT_VALUES(
      lf::zeros({2}) + lf::ones({2}, here) + lf::full({2}, 3, lf::int8, here) + lf::asarray(1.0F),
      5, 5);
  EXPECT_VALUES(lf::zeros_like(x) + lf::ones_like(x) + lf::full_like(x, 2), 3, 3);
  EXPECT_EQ(lf::empty({2}).shape(), lf::empty_like(x).shape());
  EXPECT_VALUES(lf::arange(2) + lf::arange(1, 5, 2), 1, 4);
  EXPECT_VALUES(
      lf::linspace(0, 1, 2) + lf::linspace(0, 1, 2, lf::LinspaceOptions{.endpoint = false}), 0,
      1.5);
  EXPECT_VALUES(lf::eye(2) + 2 * lf::eye(2, 2, 1), 1, 2, 0, 1);
  EXPECT_VALUES(lf::tril(matrix()) - lf::triu(matrix(), 1), 1, -2, -3, 4, 5, -6);
  EXPECT_VALUES(
      lf::meshgrid({x, x}, lf::GridIndexing::XY)[0] - lf::meshgrid({x, x}, lf::GridIndexing::IJ)[0],
      0, 1, -1, 0);
}

TEST(Release, Manipulation) {
  const lf::Array x = matrix();
  const lf::Array v = floats({1, 2, 3});
  EXPECT_EQ(lf::squeeze(lf::expand_dims(lf::reshape(x, {3, -1}), 0)).shape(), (lf::Shape{3, 2}));
  EXPECT_EQ(lf::broadcast_arrays({v, x})[0].shape(), lf::broadcast_shapes({{2, 1}, {3}}));
  EXPECT_VALUES(lf::flatten(lf::permute_dims(x) + lf::matrix_transpose(x) - lf::moveaxis(x, 0, 1)),
                1, 4, 2, 5, 3, 6);
  EXPECT_VALUES(lf::flip(v) + lf::roll(v, 1) + lf::broadcast_to(v[0], {3}), 7, 4, 4);
  EXPECT_VALUES(
      lf::concat({lf::unstack(x)[1], lf::slice(v, {lf::Subscript(lf::Slice{.stop = 1})})}), 4, 5, 6,
      1);
  EXPECT_VALUES(
      lf::sliding_window_view(v, {2}, lf::WindowOptions{.axes = lf::Axes{0}, .steps = {1}}) +
          lf::unfold(v, 0, 2),
      2, 4, 4, 6);
  EXPECT_VALUES(lf::repeat(v, 2) + lf::tile(v, {2}), 2, 3, 5, 3, 5, 6);
  const auto padded = [&](lf::PadMode mode) {
    return lf::pad(v, {lf::Padding{.before = 1, .after = 0}},
                   lf::PadOptions{.mode = mode, .value = 9})[0];
  };
  using enum lf::PadMode;
  EXPECT_VALUES(lf::stack({padded(Constant), padded(Edge), padded(Reflect), padded(Wrap)}), 9, 1, 2,
                3);
}

TEST(Release, Indexing) {
  const lf::Array v = floats({1, 2, 3});
  const lf::Array at = ints({2, 0});
  EXPECT_VALUES(
      v[at] + lf::take(v, at) + lf::take_along_axis(v, at) + lf::select_at(v, {lf::Index(at)}), 12,
      4);
  EXPECT_VALUES(lf::compress(v > 1, v) + lf::nonzero(v > 1)[0], 3, 5);
  EXPECT_VALUES(lf::update_at(lf::update(v, {1}, 7), {at}, 0), 0, 7, 0);
  EXPECT_VALUES(lf::scatter(v, at, 0) + lf::put_along_axis(v, at, 1), 1, 4, 1);
  EXPECT_VALUES(lf::scatter_max(lf::scatter_min(lf::scatter_add(v, at, 1), at, 3), at, 2.5), 2.5, 2,
                3);
}

TEST(Release, Reductions) {
  const lf::Array x = matrix();
  const lf::ReduceOptions rows{.axes = {1}, .keepdims = true};
  EXPECT_VALUES(lf::sum(x, lf::SumOptions{.axes = {1}, .keepdims = true, .dtype = lf::int32}) +
                    lf::prod(x, rows),
                12, 135);
  EXPECT_VALUES(lf::mean(x, rows) + lf::min(x, rows) + lf::max(x, rows), 6, 15);
  EXPECT_VALUES(lf::var(x, lf::VarianceOptions{.axes = {1}, .correction = 1}) +
                    lf::std(x[0], {.correction = 1}),
                2, 2);
  EXPECT_VALUES(lf::vector_norm(x, lf::NormOptions{.ord = 1}), 21);
  EXPECT_VALUES(lf::stack({lf::argmin(x), lf::argmax(x), lf::count_nonzero(x)}), 0, 5, 6);
  EXPECT_VALUES(lf::stack({lf::any(x > 5), lf::all(x > 5)}), 1, 0);
  EXPECT_VALUES(
      lf::cumulative_sum(
          x[0], lf::CumulativeOptions{.axis = 0, .dtype = lf::int32, .include_initial = true}),
      0, 1, 3, 6);
  EXPECT_VALUES(lf::cumulative_prod(x[0]) + lf::cumulative_min(x[0]) + lf::cumulative_max(x[0]), 3,
                5, 10);
  EXPECT_VALUES(
      lf::diff(x[0],
               lf::DiffOptions{.axis = 0, .n = 1, .prepend = floats({0}), .append = floats({0})}),
      1, 1, 1, -3);
  EXPECT_VALUES(lf::matmul(x, x[0]) + lf::vecdot(x, x[0]) + lf::tensordot(x, x[0], 1), 42, 96);
  EXPECT_VALUES(lf::outer(x.T()[0], x.T()[0]), 1, 4, 4, 16);
}

TEST(Release, SortingAndSets) {
  const lf::Array x = ints({3, 1, 3});
  EXPECT_VALUES(lf::sort(x, lf::SortOptions{.axis = 0, .descending = true}) + lf::argsort(x), 4, 3,
                3);
  const auto place = [&](lf::Side side) {
    return lf::searchsorted(x, 3, lf::SearchOptions{.side = side, .sorter = lf::argsort(x)});
  };
  EXPECT_VALUES(lf::stack({place(lf::Side::Left), place(lf::Side::Right)}), 1, 3);
  EXPECT_VALUES(lf::isin(x, 3, lf::IsinOptions{.invert = true}), 0, 1, 0);
  const lf::UniqueAll all = lf::unique_all(x);
  const lf::UniqueCounts counted = lf::unique_counts(x);
  const lf::UniqueInverse inverted = lf::unique_inverse(x);
  EXPECT_VALUES(lf::unique_values(x) + all.values + counted.values + inverted.values, 4, 12);
  EXPECT_VALUES(all.indices + all.counts + counted.counts, 3, 4);
  EXPECT_VALUES(all.inverse_indices + inverted.inverse_indices, 2, 0, 2);
}

TEST(Release, MonoidsAndHistograms) {
  namespace monoid = lf::monoid;
  const lf::Array x = ints({3, 1, 3});
  std::vector<lf::Array> totals;
  for (const lf::Monoid& op : {monoid::add, monoid::multiply, monoid::min, monoid::max,
                               monoid::bitwise_and, monoid::bitwise_or, monoid::bitwise_xor}) {
    totals.push_back(lf::reduce(x, op));
  }
  EXPECT_VALUES(lf::stack(totals), 7, 9, 1, 3, 1, 3, 1);
  const std::tuple pairs{x, lf::arange(3)};
  EXPECT_VALUES(
      std::get<1>(lf::reduce(pairs, monoid::argmin)) + std::get<1>(lf::scan(pairs, monoid::argmax)),
      1, 1, 1);
  const lf::Monoid capped{0, [](lf::Array a, lf::Array b) { return lf::minimum(a + b, 5); }};
  EXPECT_VALUES(lf::scan(x, capped, lf::ScanOptions{.axis = 0, .include_initial = true}), 0, 3, 4,
                5);

  const lf::Monoid::Function add_parts = [](lf::Monoid::Parts a, lf::Monoid::Parts b) {
    return std::vector{a[0] + b[0]};
  };
  const lf::Monoid adding(std::vector<lf::Scalar>{0}, add_parts);
  EXPECT_VALUES(lf::reduce_by_index({lf::zeros({2})}, x, lf::Operands{1}, adding)[0], 0, 1);

  using enum lf::HistogramStrategy;
  static_assert(std::size({Automatic, Local, Global, Private, Partition, Sort}) == 6);
  const lf::HistogramOptions options{
      .batch_axes = 0, .deterministic = true, .race_factor = 1, .strategy = Automatic};
  EXPECT_VALUES(
      lf::reduce_by_index(lf::zeros({4}, lf::int32), lf::Keys(x), x, capped.commutative(), options),
      0, 1, 0, 5);
  EXPECT_VALUES(lf::bincount(x, 4) + lf::bincount(x, 4, x) + lf::segment_sum(x, x, 4), 0, 3, 0, 14);
  const lf::Histogram line = lf::histogram(x, lf::Bins{2, lf::Bins::Range(0, 4)},
                                           lf::Weighting{.weights = x, .density = false});
  EXPECT_VALUES(lf::concat({line.counts, line.edges}), 1, 6, 0, 2, 4);
  const lf::Histogram2d grid = lf::histogram2d(x, x, 1, std::vector<double>{0, 2});
  EXPECT_VALUES(lf::concat({grid.counts[0], grid.x_edges, grid.y_edges}), 1, 1, 3, 0, 2);
}

TEST(Release, SparseMatrices) {
  const lf::Array s = lf::from_triplets(ints({1}), ints({0}), floats({5}), {2, 2});
  const lf::Triplets entries = lf::triplets(lf::to_csr(s.to_dense()));
  const lf::CsrParts parts = lf::csr_parts(lf::to_dense(s).to_csr());
  EXPECT_TRUE(lf::is_sparse(s) && lf::nnz(s) == 1);
  EXPECT_VALUES(lf::concat({entries.rows, entries.columns, entries.values}), 1, 0, 5);
  EXPECT_VALUES(
      lf::from_csr(parts.row_starts, parts.columns, parts.values, {2, 2}) + lf::with_values(s, 1),
      0, 0, 6, 0);
}

TEST(Release, RandomNumbers) {
  namespace random = lf::random;
  const lf::Array key = random::fold_in(random::split(random::key(1))[1], 2);
  EXPECT_EQ(random::bits(key, {1}, lf::uint8).dtype(), lf::uint8);
  EXPECT_VALUES(
      lf::concat({lf::floor(random::uniform(key, {1})), lf::abs(random::normal(key, {1})) < 9,
                  random::integers(key, {1}, 5, 6), random::bernoulli(key, {1}, 1)}),
      0, 1, 5, 1);
}

}  // namespace
