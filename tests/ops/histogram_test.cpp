// histogram and histogram2d. Results that are written out are those of NumPy 2.5.

#include <cmath>
#include <limits>

#include <lanefuse/lanefuse.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"
#include "harness/plans.hpp"

namespace lanefuse::test {
namespace {

using Reals = std::vector<double>;

constexpr double infinity = std::numeric_limits<double>::infinity();
const Reals tenths = {0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1};

class Histograms : public OnEachDevice {
 protected:
  [[nodiscard]] Array data(const Reals& elements, std::optional<DType> type = {}) const {
    return HostArray{{elements.size()}, elements}.upload(type.value_or(widest_float(device())),
                                                         device());
  }
  /// The expected values are worked out in float64.
  [[nodiscard]] double density_tolerance() const {
    return device().supports(float64) ? 0 : 0x1p-23;
  }
};
LANEFUSE_ON_EACH_DEVICE(Histograms);

/// Tries each bin in turn; -1 for none.
int bin_of(double x, const Reals& edges) {
  const int bins = static_cast<int>(edges.size()) - 1;
  if (x == edges.back()) return bins - 1;
  for (int bin = 0; bin < bins; ++bin) {
    if (edges[bin] <= x && x < edges[bin + 1]) return bin;
  }
  return -1;
}

template <class T>
Reals on_and_beside(const Reals& edges) {
  constexpr T far = std::numeric_limits<T>::infinity();
  Reals elements = {NAN, infinity, -infinity};
  for (const double edge : edges) {
    const auto own = static_cast<T>(edge);
    elements.insert(elements.end(), {std::nextafter(own, -far), own, std::nextafter(own, far)});
  }
  return elements;
}

TEST_P(Histograms, EdgesAreRoundedAsInNumPy) {
  LANEFUSE_NEEDS_FLOAT64();
  // In float64 the edge 3 * 0.1 is above 0.3.
  const auto [counts, edges] = histogram(data(tenths), {10, {0, 1}});
  EXPECT_EQ(counts.dtype(), int64);
  EXPECT_TRUE(holds(counts, {10}, {1, 1, 2, 0, 1, 2, 1, 0, 1, 2}));
  EXPECT_EQ(edges.to_vector<double>()[3], 0.30000000000000004);

  // A given range is cut in float64 and then rounded, but the data's own is cut in float32.
  const Array floats = data(tenths, float32);
  const Histogram given = histogram(floats, {10, {0, 1}});
  EXPECT_EQ(given.edges.dtype(), float32);
  EXPECT_TRUE(holds(given.counts, {10}, {1, 1, 1, 1, 1, 1, 1, 1, 1, 2}));
  const Histogram found = histogram(floats);
  EXPECT_EQ(found.edges.to_vector<float>()[9], 0.90000004F);
  EXPECT_TRUE(holds(found.counts, {10}, {1, 1, 1, 1, 1, 1, 1, 1, 2, 1}));

  const Histogram2d pairs = histogram2d(floats, floats, {10, {0, 1}}, 1);
  EXPECT_EQ(pairs.x_edges.dtype(), float64);
  EXPECT_EQ(pairs.y_edges.dtype(), float32);
  EXPECT_TRUE(holds(pairs.counts, {10, 1}, {1, 1, 1, 1, 1, 1, 2, 0, 2, 1}));
  EXPECT_EQ(histogram(data(tenths, float16)).edges.dtype(), float16);
}

TEST_P(Histograms, NeighboursOfEachEdgeFallOnTheRightSide) {
  // The last has bins of one or two roundings in float32, where the spacing misleads.
  for (const Bins& bins : {Bins(7, {-1, 0.3}), Bins(100, {1000, 1000.7}), Bins(1, {0, 1e30}),
                           Bins(9, {0, 1e-39}), Bins(70, {1e7, 1e7 + 100})}) {
    for (const DType type : supported(device(), {float32, float64})) {
      const Array edge_array = histogram(data({}, type), bins).edges;
      const Reals edges = edge_array.to_vector<double>();
      Reals x = type == float32 ? on_and_beside<float>(edges) : on_and_beside<double>(edges);
      if (!has_ieee_floats(device())) {
        std::erase_if(x, [](double each) {
          return std::fpclassify(static_cast<float>(each)) == FP_SUBNORMAL;
        });
      }
      Reals expected(edges.size() - 1);
      for (const double element : x) {
        if (const int bin = bin_of(element, edges); bin >= 0) ++expected[bin];
      }
      for (const Bins& same : {bins, Bins(edges), Bins(edge_array)}) {
        EXPECT_EQ(histogram(data(x, type), same).counts.to_vector<double>(), expected)
            << type << " up to " << edges.back();
      }
    }
  }
}

TEST_P(Histograms, ARangeOfNoWidthIsWidened) {
  const auto [counts, edges] = histogram(data({255, 255}, uint8), 2);
  EXPECT_EQ(edges.dtype(), widest_float(device()));
  EXPECT_TRUE(holds(edges, {3}, {254.5, 255, 255.5}));
  EXPECT_TRUE(holds(counts, {2}, {0, 2}));
  EXPECT_TRUE(holds(histogram(data({2.6, 3.6}), {1, {3, 3}}).counts, {1}, {1}));
  EXPECT_TRUE(holds(histogram(data({}), 2).edges, {3}, {0, 0.5, 1}));
  EXPECT_TRUE(holds(histogram(asarray(4.0F, device()), 3).counts, {3}, {0, 1, 0}));
  EXPECT_TRUE(holds(histogram(data({0, 1, 1}, bool_), 2).counts, {2}, {1, 2}));
}

TEST_P(Histograms, GivenEdgesMayRepeatOrBeInfiniteOrHuge) {
  EXPECT_TRUE(holds(histogram(data({0, 1, 1, 2, 3, 3, 3}), Reals{0, 1, 1, 3, 3}).counts, {4},
                    {1, 0, 3, 3}));
  EXPECT_TRUE(
      holds(histogram(data({-infinity, 0, infinity, NAN}), Reals{-infinity, 0, infinity}).counts,
            {2}, {1, 2}));
  EXPECT_TRUE(holds(histogram(data({1}), Reals{1}).counts, {0}, {}));
  constexpr std::int64_t huge = std::int64_t{1} << 60;
  const Array close = asarray({huge, huge + 1, huge + 2}, device());
  EXPECT_TRUE(holds(histogram(close, close).counts, {2}, {1, 2}));
}

TEST_P(Histograms, WeightsDensitiesAndBatches) {
  const Array x = reshape(data({0.5, 1, 2, 9, 0, 0, 0, 3}, float32), {2, 4});
  const Array weights = data({1, 2, 4, 8}, float32);
  const Reals edges = {0, 1, 3};
  const Array totals = histogram(x, edges, {.weights = weights}).counts;
  EXPECT_EQ(totals.dtype(), float32);
  EXPECT_TRUE(holds(totals, {2}, {8, 14}));
  const Array density = histogram(x, edges, {.density = true}).counts;
  EXPECT_EQ(density.dtype(), widest_float(device()));
  EXPECT_TRUE(matches(density, {{2}, {4.0 / 7, 1.5 / 7}}, density_tolerance()));
  EXPECT_TRUE(matches(histogram(x, edges, {weights, true}, {.batch_axes = 1}).counts,
                      {{2, 2}, {1.0 / 7, 3.0 / 7, 7.0 / 15, 4.0 / 15}}, density_tolerance()));
}

TEST_P(Histograms, PairsAreDroppedForEitherCoordinate) {
  const HostArray x = HostArray::whole_numbers({30, 41}, -2, 12);
  const HostArray y = HostArray::whole_numbers({41}, -1, 9, 2);
  const HostArray weights = HostArray::whole_numbers({30, 1}, 1, 5, 3);
  const Reals x_edges = {0, 2.5, 5, 7.5, 10};
  const Reals y_edges = {0, 1, 3, 7};
  HostArray totals{{4, 3}, Reals(12)};
  for (int k = 0; k < 30 * 41; ++k) {
    const int row = bin_of(x.elements[k], x_edges);
    const int column = bin_of(y.elements[k % 41], y_edges);
    if (row >= 0 && column >= 0) totals.elements[3 * row + column] += weights.elements[k / 41];
  }
  const auto run = [&](bool density) {
    return histogram2d(x.upload(int16, device()), y.upload(float32, device()), {4, {0, 10}},
                       y_edges, {weights.upload(int32, device()), density});
  };
  EXPECT_TRUE(matches(run(false).counts, totals));
  EXPECT_TRUE(holds(run(false).x_edges, {5}, x_edges));
  const double total = totals.sum({0, 1}).elements[0];
  EXPECT_TRUE(matches(run(true).counts,
                      HostArray::tabulate({4, 3},
                                          [&](const Position& p) {
                                            return totals.at(p) / 2.5 /
                                                   (y_edges[p[1] + 1] - y_edges[p[1]]) / total;
                                          }),
                      density_tolerance()));
}

TEST_P(Histograms, AGivenRangeIsLazyAndFusesAndCompiles) {
  const Array x = HostArray::whole_numbers({200, 90}, 0, 9).upload(float32, device());
  const Array bias = HostArray::whole_numbers({90}, 0, 1).upload(float32, device());
  for (const Bins& bins : {Bins(5, {0, 10}), Bins(Reals{0, 2, 4, 6, 8, 10})}) {
    const auto count = [&](const Array& given) { return histogram(given + bias, bins).counts; };
    Array counts;
    EXPECT_EQ(launches_in(device(), [&] { counts = count(x); }), 0);
    EXPECT_EQ(passes_over(x, {counts}), 1);
    reset_peak_bytes(device());
    const std::int64_t before = stats(device()).bytes_in_use;
    EXPECT_EQ(sum(counts).item<int>(), 200 * 90);
    EXPECT_LT(stats(device()).peak_bytes - before, x.nbytes() / 2);
    EXPECT_EQ(compile(count)(x).to_vector<int>(), counts.to_vector<int>());
  }
  const auto with_edges = compile(
      [](const Array& given, const Array& edges) { return histogram(given, edges).counts; });
  EXPECT_TRUE(holds(with_edges(data({1, 2, 3}), data({0, 2, 4})), {2}, {1, 2}));
  expect_error<InvalidArgument>(
      [&] { compile([](const Array& given) { return histogram(given).counts; })(x); },
      {"histogram", "give the bins one"});
}

TEST_P(Histograms, RefusesWhatNumPyDoes) {
  const auto expect_refused = [&](const Reals& x, const Bins& bins, const std::string& why) {
    expect_error<InvalidArgument>([&] { histogram(data(x, float32), bins); },
                                  {"histogram: ", why, "histogram_test.cpp"});
  };
  expect_refused({1}, 0, "number of bins is 0");
  expect_refused({1}, std::int64_t{1} << 40, "number of bins");
  expect_refused({1}, {3, {2, 1}}, "falls from 2 to 1");
  expect_refused({1}, {3, {0, infinity}}, "not finite");
  expect_refused({1}, {3, {NAN, 1}}, "not finite");
  expect_refused({1, NAN}, 3, "data's range");
  expect_refused({1, infinity}, 3, "data's range");
  expect_refused({1}, {100, {1e7, 1e7 + 10}}, "101 distinct");
  expect_refused({1}, {2, {0, 1e300}}, "finite edges");
  expect_refused({1}, Reals{0, 2, 1}, "fall from 2 to 1 at edge 2");
  expect_refused({1}, data({0, 2, 1}, int64), "fall from 2 to 1 at edge 2");
  expect_refused({1}, Reals{0, NAN}, "edge 1 is NaN");
  expect_refused({1}, zeros({2, 2}, device()), "shape (2, 2)");
  expect_error<ShapeError>([&] { histogram2d(data({1, 2}), data({1, 2, 3}), 2); }, {"histogram2d"});
}

}  // namespace
}  // namespace lanefuse::test
