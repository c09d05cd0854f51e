#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include <lanefuse/lanefuse.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"

namespace lanefuse::test {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

struct Running {
  const char* name;
  Array (*function)(Input, const CumulativeOptions&);
  double neutral;
  double (*combine)(double, double);

  [[nodiscard]] HostArray expected(const HostArray& x, int axis,
                                   bool include_initial = false) const {
    Shape shape = x.shape;
    shape[axis] += include_initial ? 1 : 0;
    // Positions come in row-major order, so each line is met from its start.
    std::map<Position, double> totals;
    return HostArray::tabulate(shape, [&](Position p) {
      const std::int64_t place = std::exchange(p[axis], 0) - (include_initial ? 1 : 0);
      double& total = totals.try_emplace(p, neutral).first->second;
      p[axis] = place;
      if (place >= 0) total = combine(total, x.at(p));
      return total;
    });
  }
};

constexpr std::array<Running, 4> all_four = {{
    {"sum", cumulative_sum, 0, [](double a, double b) { return a + b; }},
    {"prod", cumulative_prod, 1, [](double a, double b) { return a * b; }},
    {"min", cumulative_min, infinity,
     [](double a, double b) { return std::isnan(b) || b < a ? b : a; }},
    {"max", cumulative_max, -infinity,
     [](double a, double b) { return std::isnan(b) || b > a ? b : a; }},
}};

class Cumulative : public OnEachDevice {
 protected:
  void expect_all_four(const HostArray& host, int axis, bool include_initial = false) {
    const Array x = host.upload(widest_float(device()), device());
    // In float32 each factor of a product may be off, and so may each multiplication.
    const double tolerance =
        for_widest_float(device(), 1e-11, 0x1p-22 * static_cast<double>(host.shape[axis]));
    for (const Running& running : all_four) {
      EXPECT_TRUE(matches(running.function(x, {.axis = axis, .include_initial = include_initial}),
                          running.expected(host, axis, include_initial), tolerance))
          << running.name << " of " << to_string(host.shape) << " along " << axis;
    }
  }
};

TEST_P(Cumulative, RunsAlongEachAxis) {
  const HostArray host = HostArray::whole_numbers({5, 7, 19}, -3, 4);
  for (int axis = 0; axis < 3; ++axis) expect_all_four(host, axis);
  EXPECT_TRUE(matches(cumulative_sum(host.upload(int32, device()), {.axis = -2}),
                      all_four[0].expected(host, 1)));
}

TEST_P(Cumulative, MayStartWithTheNeutralElement) {
  const HostArray host = HostArray::whole_numbers({3, 4, 5}, 1, 4);
  for (int axis = 0; axis < 3; ++axis) expect_all_four(host, axis, true);
  const Array bytes = asarray(std::vector<std::int8_t>{3, -5}, device());
  EXPECT_TRUE(holds(cumulative_min(bytes, {.include_initial = true}), {3}, {127, 3, -5}));
  EXPECT_TRUE(holds(cumulative_max(bytes, {.include_initial = true}), {3}, {-128, 3, 3}));
}

TEST_P(Cumulative, TakesEmptyAndSingleAxes) {
  for (const Shape& shape : {Shape{0, 3}, Shape{1, 3}, Shape{1, 1}}) {
    for (int axis = 0; axis < 2; ++axis) {
      expect_all_four(HostArray::whole_numbers(shape, 2, 9), axis);
      expect_all_four(HostArray::whole_numbers(shape, 2, 9), axis, true);
    }
  }
}

TEST_P(Cumulative, CarriesAlongLongRows) {
  for (const int length : {257, is_interpreted() ? 1031 : 70001}) {
    // Swings that grow keep all four totals changing, and the products finite.
    expect_all_four(HostArray::tabulate({3, length},
                                        [&](const Position& p) {
                                          const auto place = static_cast<double>(p[1] + p[0]);
                                          return 1 + std::sin(place) * place / length / 16;
                                        }),
                    1);
  }
}

TEST_P(Cumulative, NanSpoilsOnlyWhatFollowsIt) {
  LANEFUSE_NEEDS_IEEE_FLOATS();
  HostArray host = HostArray::whole_numbers({3, 70}, 1, 2);
  host.elements[0] = host.elements[70 + 37] = nan;
  for (int axis = 0; axis < 2; ++axis) expect_all_four(host, axis);
}

TEST_P(Cumulative, SumsAndProductsWidenIntegers) {
  const HostArray host{{4}, {100, 120, 2, 3}};
  for (const auto& [type, widened] :
       {std::pair{int8, int64}, {uint8, uint64}, {int32, int64}, {float32, float32}}) {
    const Array x = host.upload(type, device());
    for (std::size_t k = 0; k < all_four.size(); ++k) {
      const Array result = all_four[k].function(x, {});
      EXPECT_EQ(result.dtype(), k < 2 ? widened : type);
      EXPECT_TRUE(matches(result, all_four[k].expected(host, 0))) << all_four[k].name;
    }
  }
  EXPECT_TRUE(holds(cumulative_sum(host.upload(int8, device()), {.dtype = int8}), {4},
                    {100, -36, -34, -31}));
  const Array flags = host.upload(int32, device()) > 100;
  EXPECT_TRUE(holds(cumulative_sum(flags), {4}, {0, 1, 1, 1}));
  EXPECT_TRUE(holds(cumulative_max(flags), {4}, {0, 1, 1, 1}));
  EXPECT_TRUE(holds(cumulative_min(!flags), {4}, {1, 0, 0, 0}));
}

TEST_P(Cumulative, HalvesAreSummedInSinglePrecision) {
  // In float16 itself, 2048 + 1 is 2048.
  const Array totals = cumulative_sum(HostArray{{5}, {2048, 1, 1, 1, 1}}.upload(float16, device()));
  EXPECT_EQ(totals.dtype(), float16);
  EXPECT_TRUE(holds(totals, {5}, {2048, 2048, 2050, 2052, 2052}));
}

TEST_P(Cumulative, RefusesBadArguments) {
  const Array x = ones({2, 3}, device());
  expect_error<ShapeError>([&] { cumulative_sum(x); },
                           {"cumulative_sum", ".axis", "cumulative_test.cpp"});
  expect_error<Error>([&] { cumulative_min(x, {.axis = 2}); }, {"cumulative_min", "axis 2"});
  expect_error<Error>([&] { cumulative_max(sum(x), {.axis = 0}); }, {"cumulative_max", "axis 0"});
  expect_error<TypeError>([&] { cumulative_prod(x, {.axis = 0, .dtype = bool_}); },
                          {"cumulative_prod", "bool"});
  expect_error<InvalidArgument>([] { cumulative_sum(Array()); }, {"holds nothing"});
}

LANEFUSE_ON_EACH_DEVICE(Cumulative);

}  // namespace
}  // namespace lanefuse::test
