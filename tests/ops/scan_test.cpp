#include <algorithm>
#include <array>
#include <random>

#include <lanefuse/lanefuse.hpp>

#include "harness/devices.hpp"
#include "harness/effort.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"
#include "ops/other_traits.hpp"

namespace lanefuse::test {
namespace {

using testing::HasSubstr;

struct Case {
  Shape shape;
  int axis = 0;

  [[nodiscard]] std::size_t size() const { return stride_of(-1); }
  [[nodiscard]] std::size_t stride_of(int own) const {
    std::size_t stride = 1;
    for (int later = own + 1; later < std::ssize(shape); ++later) stride *= shape[later];
    return stride;
  }

  /// Calls `join(earlier, later)` for each pair of neighbours along the axis, in order.
  template <class Join>
  void run_along(const Join& join) const {
    const std::size_t stride = stride_of(axis);
    const std::size_t count = size();
    const std::size_t length = shape[axis];
    for (std::size_t at = 0; at < count; ++at) {
      if (at / stride % length != 0) join(at - stride, at);
    }
  }

  template <class T>
  [[nodiscard]] std::vector<T> draw(unsigned seed, unsigned modulus) const {
    std::mt19937 random(seed);
    std::vector<T> values(size());
    for (T& value : values) value = static_cast<T>(random() % modulus);
    return values;
  }
};

std::ostream& operator<<(std::ostream& out, const Case& c) {
  return out << c.shape << " along " << c.axis;
}

/// x -> a x + b, composed. With odd factors, no misplaced or missing element is ever forgotten.
void expect_affine_maps(const Device& device, const Case& c) {
  const Monoid compose{std::tuple{1, 0}, [](auto f, auto g) {
                         return std::tuple{std::get<0>(f) * std::get<0>(g),
                                           std::get<1>(f) * std::get<0>(g) + std::get<1>(g)};
                       }};
  auto a = c.draw<std::uint32_t>(1, 1000);
  auto b = c.draw<std::uint32_t>(2, 1000);
  for (std::uint32_t& factor : a) factor |= 1U;
  const auto [factors, terms] =
      scan(std::tuple{asarray(a, c.shape, device), asarray(b, c.shape, device)}, compose,
           {.axis = c.axis});
  c.run_along([&](std::size_t earlier, std::size_t later) {
    b[later] += b[earlier] * a[later];
    a[later] *= a[earlier];
  });
  EXPECT_TRUE(factors.to_vector<std::uint32_t>() == a) << c;
  EXPECT_TRUE(terms.to_vector<std::uint32_t>() == b) << c;
}

/// A sum that starts again at each flag, with a part of each size.
void expect_segmented_sums(const Device& device, const Case& c) {
  const Monoid segmented{std::tuple{false, 0}, [](auto a, auto b) {
                           const auto& [starts, value] = b;
                           return std::tuple{std::get<0>(a) | starts,
                                             where(starts, value, std::get<1>(a) + value)};
                         }};
  const auto marks = c.draw<std::int32_t>(3, 1 + static_cast<unsigned>(c.shape[c.axis] / 3));
  auto values = c.draw<std::int64_t>(4, 1U << 30);
  const Array sums = scan({asarray(marks, c.shape, device) == 0, asarray(values, c.shape, device)},
                          segmented, {.axis = c.axis})[1];
  c.run_along([&](std::size_t earlier, std::size_t later) {
    if (marks[later] != 0) values[later] += values[earlier];
  });
  EXPECT_TRUE(sums.to_vector<std::int64_t>() == values) << c;
}

void expect_fused_sums(const Device& device, const Case& c) {
  const auto values = c.draw<float>(5, 3);
  const Array x = asarray(values, c.shape, device);
  std::vector<float> wanted = values;
  for (float& value : wanted) value = value * value - 1;
  c.run_along([&](std::size_t earlier, std::size_t later) { wanted[later] += wanted[earlier]; });
  for (std::size_t at = 0; at < wanted.size(); ++at) wanted[at] -= values[at];
  const Array actual = cumulative_sum(x * x - 1, {.axis = c.axis}) - x;
  EXPECT_TRUE(actual.to_vector<float>() == wanted) << c;
}

/// An array of `shape` that is reached through one of the things that a scan must see through.
Array random_view(const Device& device, const Shape& shape, std::mt19937& random) {
  const auto filled = [&](const Shape& own) {
    return asarray(Case{own}.draw<std::int32_t>(random(), 100), own, device);
  };
  const int rank = static_cast<int>(shape.size());
  const int axis = static_cast<int>(random() % rank);
  Shape other = shape;
  switch (random() % 6) {
    case 0: other[axis] = 1; return filled(shape) * filled(other);
    case 1: return flip(filled(shape), {axis});
    case 2: return roll(filled(shape), 3, axis);
    case 3: other[axis] = 50; return take(filled(other), filled({shape[axis]}), axis);
    case 4:
      other.insert(other.begin(), shape[axis]);
      other.erase(other.begin() + axis + 1);
      return moveaxis(filled(other), 0, axis);
    default: return reshape(filled({2, Case{shape}.size()}).T()[{ellipsis, 1}], shape);
  }
}

/// Two scans of one view, and a result that needs both and a third array.
void expect_random_scans(const Device& device, unsigned count) {
  for (unsigned seed = 0; seed < count; ++seed) {
    std::mt19937 random(seed);
    Case c{std::vector<std::int64_t>(1 + random() % 4)};
    for (std::int64_t& extent : c.shape) extent = 1 + static_cast<int>(random() % 4);
    c.axis = static_cast<int>(random() % c.shape.size());
    const std::size_t longest = random() % 3 == 0 ? random() % c.shape.size() : c.axis;
    c.shape[c.axis] = 5 + static_cast<int>(random() % 16);
    c.shape[longest] *= 1 + static_cast<std::int64_t>(random() % (8000 / c.size() + 1));
    // Each view is made twice, since reading one evaluates it.
    const auto views = [&, start = random] {
      std::mt19937 own = start;
      return std::array{random_view(device, c.shape, own), random_view(device, c.shape, own)};
    };
    const auto [x, weights] = views();
    const Array actual =
        (scan(x, monoid::add, {.axis = c.axis}) ^ scan(x, monoid::bitwise_xor, {.axis = c.axis})) *
        weights;
    auto sums = views()[0].to_vector<std::int32_t>();
    auto parities = sums;
    c.run_along([&](std::size_t earlier, std::size_t later) {
      sums[later] += sums[earlier];
      parities[later] ^= parities[earlier];
    });
    auto wanted = views()[1].to_vector<std::uint32_t>();
    for (std::size_t at = 0; at < wanted.size(); ++at) wanted[at] *= sums[at] ^ parities[at];
    const std::string plan = explain(actual);
    ASSERT_TRUE(actual.to_vector<std::uint32_t>() == wanted) << seed << ": " << c << '\n' << plan;
  }
}

void expect_all(const Device& device, const std::vector<Case>& cases) {
  for (const Case& c : cases) {
    expect_affine_maps(device, c);
    expect_segmented_sums(device, c);
    expect_fused_sums(device, c);
  }
}

const std::vector<Case> small_cases = {
    {{1}},       {{5003}},   {{4096}},   {{3, 1301}, 1},  {{701, 2}},       {{530, 3}},
    {{300, 13}}, {{6, 600}}, {{40, 70}}, {{3, 90, 5}, 1}, {{2, 3, 7, 9}, 2}};

using Scan = OnEachDevice;

TEST_P(Scan, MatchesLoopsOnSmallShapes) { expect_all(device(), small_cases); }

TEST_P(Scan, SeesThroughViews) { expect_random_scans(device(), effort(12, 300)); }

TEST_P(Scan, MatchesLoopsOnLargeShapes) {
  if (is_interpreted()) GTEST_SKIP() << "too slow to interpret";
  expect_all(device(), {{{1000003}},
                        {{3, 200000}, 1},
                        {{300, 2051}, 1},
                        {{200001, 3}},
                        {{9000, 70}},
                        {{70, 9001}},
                        {{2, 40000, 8}, 1}});
}

TEST_P(Scan, LongSumsAreAccurateAndRepeat) {
  if (is_interpreted()) GTEST_SKIP() << "too slow to interpret";
  // Two levels of 256 roundings in turn. Added one at a time, these sums are out by over 1%.
  constexpr double bound = 2 * 256 * 0x1p-24;
  for (const Case& c : {Case{{20'000'000}}, Case{{4, 2'000'000}, 1}, Case{{2'000'000, 4}}}) {
    const auto sums = [&] {
      return cumulative_sum(full(c.shape, 0.1, float32, device()), {.axis = c.axis});
    };
    Shape line = c.shape;
    std::ranges::fill(line, 1);
    line[c.axis] = c.shape[c.axis];
    const Array exact = reshape(arange(1, line[c.axis] + 1, 1, float64, device()), line) * 0.1F;
    const auto error = [&](Array totals) { return max(abs(totals.astype(float64) / exact - 1)); };
    std::array<Array, 2> runs = {sums(), sums()};
    for (const Array& run : runs) eval(run);
    EXPECT_LT(error(runs[0]).item<double>(), bound) << c;
    EXPECT_TRUE(all(runs[0] == runs[1]).item<bool>()) << c;
    // This one may share a Row kernel with the maximum.
    const Array fused_error = error(sums());
    EXPECT_LT(fused_error.item<double>(), bound) << c;
  }
}

TEST_P(Scan, MoreElementsThanFitInThirtyTwoBits) {
  if (is_interpreted() || !effort(false, true))
    GTEST_SKIP() << "only in a full run, on tuned devices";
  for (const std::int64_t columns : {1, 4}) {
    const std::int64_t length = (std::int64_t{1} << 32) / columns + 1001;
    const Array sums = scan(full({length, columns}, 3, uint8, device()), monoid::add, {.axis = 0});
    eval(sums);
    const Array wanted = (arange(1, length + 1, 1, int64, device()) * 3).astype(uint8);
    EXPECT_TRUE(all(sums == reshape(wanted, {length, 1})).item<bool>()) << columns;
  }
}

TEST_P(Scan, ReadsViewsAndKeepsTheType) {
  const HostArray host = HostArray::whole_numbers({2, 1500}, -9, 9);
  const Array x = host.upload(int8, device());
  const Array reversed = flip(x, {1}).T();
  const Array sums = scan(reversed, monoid::add, {.axis = 0, .include_initial = true});
  EXPECT_EQ(sums.dtype(), int8);
  std::array<std::int8_t, 2> totals = {};
  EXPECT_TRUE(matches(sums, HostArray::tabulate({1501, 2}, [&](const Position& p) {
                        std::int8_t& total = totals.at(p[1]);
                        if (p[0] == 0) return total;
                        return total = static_cast<std::int8_t>(
                                   total + static_cast<int>(host.at({p[1], 1500 - p[0]})));
                      })));
}

TEST_P(Scan, FindsRunningExtremesOfBroadcastParts) {
  const Array x = HostArray{{2, 4}, {1, 5, 5, 7, 4, 3, 9, 0}}.upload(float32, device());
  const auto best = scan({x, arange(0, 4, 1, int32, device())}, monoid::argmax, {.axis = -1});
  EXPECT_TRUE(holds(best[0], {2, 4}, {1, 5, 5, 7, 4, 4, 9, 9}));
  EXPECT_TRUE(holds(best[1], {2, 4}, {0, 1, 1, 3, 0, 0, 2, 2}));
}

TEST_P(Scan, RefusesBadArguments) {
  const Array x = ones({2, 3}, device());
  expect_error<ShapeError>([&] { scan(x, monoid::add); }, {"scan", ".axis", "scan_test.cpp"});
  expect_error<Error>([&] { scan(x, monoid::add, {.axis = 2}); }, {"scan", "axis 2"});
  expect_error<TypeError>([&] { scan(x, monoid::bitwise_or, {.axis = 0}); }, {"scan", "float32"});
  expect_error<InvalidArgument>([&] { scan(x, monoid::argmax, {.axis = 0}); }, {"tuples of 2"});
  expect_error<ShapeError>([&] { scan({x, ones({4}, device())}, monoid::argmax); }, {"scan"});
}

LANEFUSE_ON_EACH_DEVICE(Scan);

using ScanSchedules = WithOtherTraits;

TEST_P(ScanSchedules, MatchLoops) { expect_all(device(), small_cases); }

TEST_P(ScanSchedules, SeeThroughViews) { expect_random_scans(device(), effort(40, 300)); }

TEST_P(ScanSchedules, CarryPartsOfOneAndTwoBytes) {
  const Monoid latest{std::tuple{0, 0}, [](auto a, auto b) {
                        const auto& [value, count] = b;
                        return std::tuple{where(value == 0, std::get<0>(a), value),
                                          std::get<1>(a) + count};
                      }};
  const auto host = [](const std::function<double(std::int64_t)>& element) {
    return HostArray::tabulate({9000}, [&](const Position& p) { return element(p[0]); });
  };
  const auto mark = [](std::int64_t at) { return -1 - static_cast<double>(at >> 12); };
  const Array x =
      host([&](auto at) { return at % 4096 == 0 ? mark(at) : 0; }).upload(float16, device());
  const std::vector<Array> found = scan({x, full({}, -1, int8, device())}, latest);
  EXPECT_TRUE(matches(found[0], host(mark)));
  EXPECT_TRUE(matches(found[1], host([](auto at) { return static_cast<std::int8_t>(-1 - at); })));
}

TEST_P(ScanSchedules, TakeWideIndices) {
  constexpr std::int64_t step = 1 << 20;
  for (const Case& c : {Case{{6000}}, Case{{2000, 3}}}) {
    const Array x = arange(6000 * step, int64, device())[Slice{0, {}, step}];
    std::vector<std::int64_t> wanted(c.size());
    for (std::int64_t at = 0; at < std::ssize(wanted); ++at) wanted[at] = at * step;
    c.run_along([&](std::size_t earlier, std::size_t later) { wanted[later] += wanted[earlier]; });
    const Array sums = cumulative_sum(reshape(x, c.shape), {.axis = 0});
    EXPECT_TRUE(sums.to_vector<std::int64_t>() == wanted) << c;
  }
}

TEST_P(ScanSchedules, ShareOutLongLinesAndStayFused) {
  const Array x = asarray(std::vector<float>(100000), device());
  const bool looks_back = GetParam() == "gpu" || GetParam() == "small";
  const std::string line = explain(cumulative_sum(x * x) + 1);
  EXPECT_THAT(line, HasSubstr("1 kernel on"));
  EXPECT_THAT(line, HasSubstr("multiply, running sum, add"));
  EXPECT_THAT(line, HasSubstr(looks_back ? "tiles that look back" : "chunks after their totals"));
  EXPECT_THAT(explain(cumulative_sum(reshape(x, {2, -1, 5}), {.axis = 1})),
              HasSubstr("scan of 10 lines of 10000, across memory, in"));
}

LANEFUSE_WITH_OTHER_TRAITS(ScanSchedules);

}  // namespace
}  // namespace lanefuse::test
