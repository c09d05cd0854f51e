#include <cmath>

#include "values.hpp"

namespace {

/// Joined, they take few kernels.
struct Cases {
  void add(const lf::Array& result, double due) {
    results.push_back(lf::astype(result, lf::float32));
    expected.push_back(due);
  }
  void check() const {
    EXPECT_THAT(lf::stack(results).to_vector<float>(),
                testing::Pointwise(testing::FloatNear(1e-4F), expected));
  }

  std::vector<lf::Array> results;
  std::vector<float> expected;
};

TEST(Release, FunctionsThatCHasToo) {
  const lf::Array x = floats({0.75});
  Cases cases;
#define UNARY(name) cases.add(lf::name(x), std::name(0.75))
#define BINARY(name) cases.add(lf::name(x, -2), std::name(0.75, -2.0))
  UNARY(abs), UNARY(floor), UNARY(ceil), UNARY(trunc), UNARY(round), UNARY(sqrt), UNARY(cbrt);
  UNARY(exp), UNARY(exp2), UNARY(expm1), UNARY(log), UNARY(log2), UNARY(log10), UNARY(log1p);
  UNARY(sin), UNARY(cos), UNARY(tan), UNARY(asin), UNARY(acos), UNARY(atan), UNARY(sinh);
  UNARY(cosh), UNARY(tanh), UNARY(asinh), UNARY(atanh), UNARY(erf), UNARY(erfc);
  UNARY(isnan), UNARY(isinf), UNARY(isfinite), UNARY(signbit);
  BINARY(pow), BINARY(atan2), BINARY(hypot), BINARY(copysign), BINARY(nextafter);
#undef UNARY
#undef BINARY
  cases.add(lf::acosh(x + 1), std::acosh(1.75));
  cases.add(lf::rsqrt(x), 1 / std::sqrt(0.75));
  cases.add(lf::sigmoid(x), 1 / (1 + std::exp(-0.75)));
  cases.add(lf::logaddexp(x, 0), std::log(std::exp(0.75) + 1));
  cases.check();
}

TEST(Release, OperatorsAndTheirFunctions) {
  const lf::Array x = ints({6});
  Cases cases;
  // NOLINTBEGIN(bugprone-macro-parentheses, bugprone-integer-division): they take operators
#define BOTH(name, symbol) cases.add(lf::name(x, 3), 6 symbol 3), cases.add(x symbol 3, 6 symbol 3)
#define ASSIGNING(name, symbol) BOTH(name, symbol), y = x, cases.add(y symbol## = 3, 6 symbol 3)
  lf::Array y;
  ASSIGNING(add, +), ASSIGNING(subtract, -), ASSIGNING(multiply, *), ASSIGNING(divide, /);
  ASSIGNING(remainder, %), ASSIGNING(bitwise_and, &), ASSIGNING(bitwise_or, |);
  ASSIGNING(bitwise_xor, ^), ASSIGNING(bitwise_left_shift, <<), ASSIGNING(bitwise_right_shift, >>);
  BOTH(equal, ==), BOTH(not_equal, !=), BOTH(less, <), BOTH(less_equal, <=), BOTH(greater, >);
  BOTH(greater_equal, >=);
#undef ASSIGNING
#undef BOTH
  // NOLINTEND(bugprone-macro-parentheses, bugprone-integer-division)
  cases.add(lf::logical_and(x, 0) || lf::logical_not(x) || (x && !x), 0);
  cases.add(lf::logical_or(x, 0) && lf::logical_xor(x, 0), 1);
  cases.add(lf::negative(x) * -x + lf::positive(x) * +x + lf::square(x), 108);
  cases.add(lf::bitwise_invert(x) + ~x, -14);
  cases.add(lf::real(x) + lf::conj(x) + lf::imag(x) + lf::sign(x), 13);
  cases.add(lf::floor_divide(x, -4) + lf::reciprocal(x), -2 + 1 / 6.0);
  cases.add(lf::minimum(x, 1) + lf::maximum(x, 9) + lf::where(x > 0, 20, x), 30);
  cases.add(lf::clip(x, 0, 4) + lf::clip(x, 7) + lf::clip(x, lf::Unbounded(), 1), 12);
  cases.check();
}

TEST(Release, Types) {
  using enum lf::DType;
  EXPECT_THAT(
      (std::vector{lf::bool_, lf::int8, lf::int16, lf::int32, lf::int64, lf::uint8, lf::uint16,
                   lf::uint32, lf::uint64, lf::float16, lf::float32, lf::float64}),
      testing::ElementsAre(Bool, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16,
                           Float32, Float64));
  static_assert(lf::Element<lf::Half> && lf::KernelType<lf::Vec<float, 4>>);
  static_assert(lf::itemsize(lf::dtype_of<lf::Half>) == 2 && lf::is_floating(Float16));
  static_assert(lf::is_integer(Int8) && lf::is_signed_integer(Int8) &&
                lf::is_unsigned_integer(UInt8));
  EXPECT_EQ(lf::Half(1.0).bits, 0x3c00);
  EXPECT_EQ(static_cast<float>(lf::Half(0.5)), 0.5F);
  EXPECT_EQ(lf::to_string(lf::result_type(Int8, UInt8)), "int16");
  EXPECT_EQ(lf::result_type(Int8, 0.5), Float32);
  EXPECT_FALSE(lf::can_cast(Int16, Int8));
  EXPECT_EQ(lf::Scalar(2).value(), lf::Scalar::Value(std::int64_t{2}));
}

}  // namespace
