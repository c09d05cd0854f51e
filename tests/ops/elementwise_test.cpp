#include <cmath>
#include <limits>

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/manipulation.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"

namespace lanefuse::test {
namespace {

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

struct Unary {
  const char* name;
  Array (*function)(Input);
  double (*oracle)(double);
};

struct Binary {
  const char* name;
  Array (*function)(Operand, Operand);
  double (*oracle)(double, double);
};

#define FUNCTION(name, formula) {#name, name, [](double x) -> double { return formula; }}
#define FUNCTION2(name, formula) {#name, name, [](double a, double b) -> double { return formula; }}
#define AS_IN_C(name) FUNCTION(name, std::name(x))

const Unary unary_functions[] = {AS_IN_C(sqrt),
                                 AS_IN_C(cbrt),
                                 AS_IN_C(exp),
                                 AS_IN_C(exp2),
                                 AS_IN_C(expm1),
                                 AS_IN_C(log),
                                 AS_IN_C(log2),
                                 AS_IN_C(log10),
                                 AS_IN_C(log1p),
                                 AS_IN_C(sin),
                                 AS_IN_C(cos),
                                 AS_IN_C(tan),
                                 AS_IN_C(asin),
                                 AS_IN_C(acos),
                                 AS_IN_C(atan),
                                 AS_IN_C(sinh),
                                 AS_IN_C(cosh),
                                 AS_IN_C(tanh),
                                 AS_IN_C(asinh),
                                 AS_IN_C(acosh),
                                 AS_IN_C(atanh),
                                 AS_IN_C(erf),
                                 AS_IN_C(erfc),
                                 AS_IN_C(floor),
                                 AS_IN_C(ceil),
                                 AS_IN_C(trunc),
                                 AS_IN_C(abs),
                                 AS_IN_C(isnan),
                                 AS_IN_C(isinf),
                                 AS_IN_C(isfinite),
                                 FUNCTION(round, std::nearbyint(x)),
                                 FUNCTION(negative, -x),
                                 FUNCTION(positive, x),
                                 FUNCTION(square, x* x),
                                 FUNCTION(reciprocal, 1 / x),
                                 FUNCTION(rsqrt, 1 / std::sqrt(x)),
                                 FUNCTION(sigmoid, 1 / (1 + std::exp(-x))),
                                 FUNCTION(sign, x > 0   ? 1
                                                : x < 0 ? -1
                                                        : x),
                                 FUNCTION(logical_not, x == 0)};

const Binary binary_functions[] = {
    FUNCTION2(add, a + b),
    FUNCTION2(subtract, a - b),
    FUNCTION2(multiply, a* b),
    FUNCTION2(divide, a / b),
    FUNCTION2(pow, std::pow(a, b)),
    FUNCTION2(atan2, std::atan2(a, b)),
    FUNCTION2(hypot, std::hypot(a, b)),
    FUNCTION2(minimum, std::isunordered(a, b) ? nan : std::min(a, b)),
    FUNCTION2(maximum, std::isunordered(a, b) ? nan : std::max(a, b)),
    FUNCTION2(logaddexp, std::log(std::exp(a) + std::exp(b))),
    FUNCTION2(equal, a == b),
    FUNCTION2(not_equal, a != b),
    FUNCTION2(less, a < b),
    FUNCTION2(less_equal, a <= b),
    FUNCTION2(greater, a > b),
    FUNCTION2(greater_equal, a >= b),
    FUNCTION2(logical_and, a != 0 && b != 0),
    FUNCTION2(logical_or, a != 0 || b != 0),
    FUNCTION2(logical_xor, (a != 0) != (b != 0))};

/// Exact in float16, and small enough that no function of them overflows it.
const HostArray awkward{
    {15}, {0, -0.0, 0.25, -0.25, 0.5, -0.5, 1, -1, 1.5, 2.5, -2.5, 4, inf, -inf, nan}};
const std::pair<DType, double> precisions[] = {{float32, 2e-6}, {float64, 1e-14}, {float16, 1e-3}};

class Elementwise : public OnEachDevice {
 protected:
  /// Without IEEE floats, plain numbers take the places of -0, the infinities and NaN.
  [[nodiscard]] HostArray samples() const {
    HostArray usable = awkward;
    if (has_ieee_floats(device())) return usable;
    usable.elements[1] = 0.125;
    std::ranges::copy(std::array{3.0, -3.0, 0.75}, usable.elements.end() - 3);
    return usable;
  }

  template <class T>
  Array of(std::initializer_list<T> elements) {
    return asarray(elements, device());
  }
};

TEST_P(Elementwise, UnaryFunctionsMatchTheHost) {
  const HostArray samples = this->samples();
  for (const auto& [type, tolerance] : precisions) {
    if (!device().supports(type)) continue;
    const Array x = samples.upload(type, device());
    std::vector<Array> results;
    for (const Unary& unary : unary_functions) results.push_back(unary.function(x));
    eval(results);
    for (std::size_t k = 0; k < results.size(); ++k) {
      const Unary& unary = unary_functions[k];
      const HostArray expected = HostArray::tabulate(
          {15}, [&](const Position& at) { return unary.oracle(samples.at(at)); });
      EXPECT_TRUE(matches(results[k], expected, tolerance)) << unary.name;
    }
  }
}

TEST_P(Elementwise, BinaryFunctionsMatchTheHost) {
  const HostArray samples = this->samples();
  for (const auto& [type, tolerance] : precisions) {
    if (!device().supports(type)) continue;
    const Array b = samples.upload(type, device());
    const Array a = expand_dims(b, 1);
    std::vector<Array> results;
    for (const Binary& binary : binary_functions) results.push_back(binary.function(a, b));
    eval(results);
    for (std::size_t k = 0; k < results.size(); ++k) {
      const Binary& binary = binary_functions[k];
      const HostArray expected = HostArray::tabulate({15, 15}, [&](const Position& at) {
        return binary.oracle(samples.elements[at[0]], samples.elements[at[1]]);
      });
      EXPECT_TRUE(matches(results[k], expected, tolerance)) << binary.name;
    }
  }
}

TEST_P(Elementwise, IntegersWrap) {
  EXPECT_TRUE(holds(of<std::uint8_t>({250, 3}) + 10, {2}, {4, 13}));
  EXPECT_TRUE(holds(of<std::int8_t>({127, -128}) * 2, {2}, {-2, 0}));
  EXPECT_TRUE(holds(abs(of({INT32_MIN})) - 1, {1}, {INT32_MAX}));
}

TEST_P(Elementwise, DivisionFloorsAndZeroDivisorsGiveZero) {
  const Array a = of({7, -7, 7, -7, 5, INT32_MIN});
  const Array b = of({2, 2, -2, -2, 0, -1});
  EXPECT_TRUE(holds(floor_divide(a, b), {6}, {3, -4, -4, 3, 0, INT32_MIN}));
  EXPECT_TRUE(holds(a % b, {6}, {1, 1, -1, -1, 0, 0}));
  if (!device().supports(float64)) return;

  const Array x = of({7.5, -7.5, 7.5, 1.0, 1.0, inf, -1.0});
  const Array y = of({2.0, 2.0, -2.0, 0.1, 0.0, 2.0, inf});
  EXPECT_TRUE(holds(floor_divide(x, y), {7}, {3, -4, -4, 9, inf, inf, -0.0}));
  EXPECT_TRUE(holds(x % y, {7}, {1.5, 0.5, -0.5, std::fmod(1.0, 0.1), nan, nan, inf}));
}

TEST_P(Elementwise, FloatsSaturateWhenTheyBecomeIntegers) {
  const Array x = of({1e20f, -1e20f, NAN, -2.9f, 300.0f});
  EXPECT_TRUE(holds(x.astype(int32), {5}, {INT32_MAX, INT32_MIN, 0, -2, 300}));
  EXPECT_EQ(x.to_vector<std::uint8_t>(), (std::vector<std::uint8_t>{255, 0, 0, 0, 255}));
  EXPECT_EQ(x[0].item<std::int16_t>(), INT16_MAX);
}

TEST_P(Elementwise, IntegerPowersAndShifts) {
  EXPECT_TRUE(
      holds(pow(of({3, -2, 2, -1, 1, 0}), of({5, 3, -1, -3, -4, 0})), {6}, {243, -8, 0, -1, 1, 1}));
  EXPECT_TRUE(holds(pow(of({3, -4}), 2), {2}, {9, 16}));
  EXPECT_EQ(pow(of({3}), 2.0).dtype(), float32);
  const Array counts = of({1, 31, 32, -1});
  EXPECT_TRUE(holds(1 << counts, {4}, {2, INT32_MIN, 0, 0}));
  EXPECT_TRUE(holds(-8 >> counts, {4}, {-4, -1, -1, -1}));
  EXPECT_TRUE(holds(((of({12}) & 10) | 1) ^ ~of({0}), {1}, {~9}));
}

TEST_P(Elementwise, SignsAndNeighbours) {
  const Array x = of({0.0f, -0.0f, 1.0f, -1.0f, INFINITY});
  EXPECT_TRUE(holds(signbit(x), {5}, {0, 1, 0, 1, 0}));
  EXPECT_TRUE(holds(copysign(2, x), {5}, {2, -2, 2, -2, 2}));
  EXPECT_TRUE(holds(sign(x), {5}, {0, 0, 1, -1, 1}));
  EXPECT_TRUE(holds(signbit(sign(x)), {5}, {0, 0, 0, 1, 0}));
  const std::vector<float> from = x.to_vector<float>();
  const HostArray expected = HostArray::tabulate(
      {5}, [&](const Position& at) { return std::nextafter(from[at[0]], -5.0f); });
  EXPECT_TRUE(matches(nextafter(x, -5), expected));
  EXPECT_TRUE(holds(clip(of({-3.0f, 0.5f, 9.0f, NAN}), 0, 1), {4}, {0, 0.5, 1, nan}));
  EXPECT_TRUE(holds(logaddexp(of({1000.0f, -1000.0f}), 0), {2}, {1000, 0}));
}

TEST_P(Elementwise, TypesPromoteByTheStandard) {
  const auto typed = [&](DType type) { return zeros({}, type, device()); };
  const DType rules[][3] = {
      {int8, int32, int32},      {uint8, int8, int16},       {uint32, int32, int64},
      {uint8, int32, int32},     {uint8, uint64, uint64},    {bool_, uint8, uint8},
      {int64, float16, float16}, {uint64, float32, float32}, {float32, float64, float64}};
  for (const auto& [a, b, result] : rules) {
    EXPECT_EQ(result_type(b, a), result);
    if (!device().supports(result)) continue;
    EXPECT_EQ((typed(a) + typed(b)).dtype(), result);
  }
  EXPECT_EQ((typed(uint8) + 1).dtype(), uint8);
  EXPECT_EQ((typed(float16) * 0.5).dtype(), float16);
  EXPECT_EQ((typed(int64) * 0.5).dtype(), float32);
  EXPECT_EQ((typed(uint8) / 256).dtype(), float32);
  EXPECT_EQ((typed(int64) / typed(int64)).dtype(), float32);
  EXPECT_EQ(exp(typed(int64)).dtype(), float32);
  EXPECT_EQ((1 - typed(bool_)).dtype(), int64);
  EXPECT_EQ(where(typed(bool_), 1.0, 0).dtype(), float32);
}

TEST_P(Elementwise, MistakesAreNamedAtTheCall) {
  const Array bytes = zeros({2, 3}, uint8, device());
  const Array floats = zeros({4}, float32, device());
  const std::string line = "elementwise_test.cpp:" + std::to_string(__LINE__ + 1);
  expect_error<ShapeError>([&] { bytes + floats; }, {"add", "(2, 3)", "(4,)", line});
  expect_error<OverflowError>([&] { bytes + 300; }, {"add", "300", "uint8"});
  expect_error<OverflowError>([&] { bytes * -1; }, {"multiply", "-1", "uint8"});
  expect_error<OverflowError>([&] { floats + 1e300; }, {"1e+300", "float32"});
  expect_error<TypeError>([&] { floats & 1; }, {"bitwise_and", "float32"});
  expect_error<TypeError>([&] { -(floats > 0); }, {"negative", "bool"});
  expect_error<TypeError>([&] { bytes.astype(uint64) - bytes.astype(int8); }, {"uint64", "int8"});
  expect_error<TypeError>([&] { where(floats, 1, 2); }, {"where", "float32", "bool"});
  expect_error<TypeError>([&] { add(1, 2); }, {"add", "host number"});
  expect_error<InvalidArgument>([&] { floats + Array(); }, {"add", "holds nothing"});
}

TEST_P(Elementwise, CompoundAssignmentRebindsOneHandle) {
  Array x = of({1, 2});
  const Array before = x;
  x += x;
  x *= 3;
  EXPECT_TRUE(holds(x, {2}, {6, 12}));
  EXPECT_THROW(x += of({1, 2, 3}), ShapeError);
  EXPECT_TRUE(holds(x, {2}, {6, 12}));
  EXPECT_TRUE(holds(before, {2}, {1, 2}));
}

LANEFUSE_ON_EACH_DEVICE(Elementwise);

}  // namespace
}  // namespace lanefuse::test
