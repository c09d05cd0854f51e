#include <cmath>
#include <numeric>
#include <set>
#include <sstream>

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/random.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"

namespace lanefuse::test {
namespace {

using Creation = OnEachDevice;

TEST_P(Creation, ExtentsMayHaveAnyIntegerType) {
  const std::size_t rows = 2;
  const short columns = 3;
  const Array x = ones({rows, columns}, int8, device());
  EXPECT_TRUE(holds(x, {2, 3}, {1, 1, 1, 1, 1, 1}));
  EXPECT_EQ(x.shape(-1), 3);
  EXPECT_EQ(x.nbytes(), 6);
  EXPECT_EQ(zeros_like(x).dtype(), int8);
  EXPECT_EQ(ones_like(x, float16).device(), device());
}

TEST_P(Creation, AsarrayCopies) {
  std::vector<float> host = {1, 2};
  const Array x = asarray(host, device());
  host[0] = 9;
  EXPECT_TRUE(holds(x, {2}, {1, 2}));
  EXPECT_EQ(asarray(std::vector{true, false}, device()).to_vector<bool>(),
            (std::vector{true, false}));
  if (device().supports(float64)) {
    EXPECT_EQ(asarray(2.5, device()).dtype(), float64);
  }
  EXPECT_EQ(asarray({Half(1.5)}, device()).item<float>(), 1.5);
}

TEST_P(Creation, Sequences) {
  EXPECT_TRUE(holds(arange(3, {}, device()), {3}, {0, 1, 2}));
  EXPECT_TRUE(holds(arange(250, 0, -100, uint8, device()), {3}, {250, 150, 50}));
  EXPECT_TRUE(holds(arange(1, 2, 0.25, {}, device()), {4}, {1, 1.25, 1.5, 1.75}));
  EXPECT_TRUE(holds(arange(5, 1, 1, {}, device()), {0}, {}));
  EXPECT_EQ(arange(INT64_MAX - 1, INT64_MAX, 1, {}, device()).item<std::int64_t>(), INT64_MAX - 1);
  EXPECT_TRUE(holds(linspace(0, 1, 5, float32, device()), {5}, {0, 0.25, 0.5, 0.75, 1}));
  const DType widest = widest_float(device());
  EXPECT_EQ(linspace(0, 0.7, 50, widest, device())[-1].item<double>(),
            widest == float64 ? 0.7 : 0.7F);
  EXPECT_TRUE(holds(eye(2, 3, int32, device()), {2, 3}, {1, 0, 0, 0, 1, 0}));
}

TEST_P(Creation, MistakesAreNamedAtTheCall) {
  const Device d = device();
  expect_error<ShapeError>([&] { zeros({2, -1}, float32, d); },
                           {"zeros", "(2, -1)", "creation_test.cpp"});
  expect_error<ShapeError>([&] { ones({1LL << 40, 1LL << 40}, float32, d); }, {"too large"});
  expect_error<ShapeError>([&] { zeros(std::vector(33, 1), float32, d); }, {"33 axes", "32"});
  expect_error<ShapeError>([&] { asarray({1, 2, 3}, {2, 2}, d); }, {"asarray", "(2, 2)", "3"});
  expect_error<OverflowError>([&] { full({1}, 70000, float16, d); }, {"full", "70000", "float16"});
  expect_error<OverflowError>([&] { full({1}, 70000.5, float16, d); }, {"70000.5", "float16"});
  expect_error<OverflowError>([&] { arange(300, uint8, d); }, {"arange", "299", "uint8"});
  expect_error<InvalidArgument>([&] { arange(0, 5, 0, {}, d); }, {"arange", "steps of 0"});
  expect_error<ShapeError>([&] { (void)ones({2}, float32, d).item<float>(); }, {"item", "(2,)"});
}

TEST_P(Creation, Printing) {
  std::ostringstream out;
  out << asarray({1.5f, -2.0f, NAN, 100.0f}, {2, 2}, device());
  EXPECT_EQ(out.str(), "array([[1.5,  -2],\n       [nan, 100]], dtype=float32)");
  EXPECT_EQ(to_string(asarray(true, device())), "array(true, dtype=bool)");
  EXPECT_EQ(to_string(zeros({0, 2}, int8, device())), "array([], shape=(0, 2), dtype=int8)");
  EXPECT_EQ(to_string(arange(2000, int16, device())),
            "array([   0,    1,    2, ..., 1997, 1998, 1999], shape=(2000,), dtype=int16)");
}

LANEFUSE_ON_EACH_DEVICE(Creation);

using Random = OnEachDevice;

TEST_P(Random, BitsAreThreefry) {
  // The known answer that Random123 publishes for a key and a counter of 0.
  const Array zero = random::key(0, device());
  EXPECT_EQ(random::bits(zero, {}, uint64).item<std::uint64_t>(), 0x99ba4efe'6b200159);
  const Array line = random::bits(random::key(5, device()), {24});
  EXPECT_EQ(random::bits(random::key(5, device()), {2, 3, 4}).to_vector<unsigned>(),
            line.to_vector<unsigned>());
  EXPECT_EQ(random::bits(random::key(5, lanefuse::device("check")), {24}).to_vector<unsigned>(),
            line.to_vector<unsigned>());
}

TEST_P(Random, DerivedKeysDiffer) {
  const Array key = random::key(1, device());
  std::vector<Array> keys = random::split(key, 3);
  keys.insert(keys.end(), {key, random::fold_in(key, 0), random::fold_in(key, 1),
                           random::bits(key, {}, uint64)});
  const std::vector<std::uint64_t> values = stack(keys).to_vector<std::uint64_t>();
  EXPECT_EQ(std::set(values.begin(), values.end()).size(), 7);
}

TEST_P(Random, DistributionsHaveTheirMoments) {
  constexpr int count = 20000;
  const Array key = random::key(7, device());
  const auto expect_moments = [](const Array& drawn, double mean, double variance, double low,
                                 double high) {
    double sum = 0;
    double squares = 0;
    for (const double x : drawn.to_vector<double>()) {
      ASSERT_TRUE(x >= low && x < high) << x;
      sum += x;
      squares += (x - mean) * (x - mean);
    }
    EXPECT_NEAR(sum / count, mean, 4 * std::sqrt(variance / count));
    EXPECT_NEAR(squares / count, variance, 0.05 * variance);
  };
  for (const DType type : supported(device(), {float16, float32, float64})) {
    expect_moments(random::uniform(key, {count}, type), 0.5, 1.0 / 12, 0, 1);
    expect_moments(random::normal(key, {count}, type), 0, 1, -7, 7);
  }
  expect_moments(random::integers(key, {count}, -3, 4, int8), 0, 4, -3, 4);
  expect_moments(random::bernoulli(key, {count}, 0.25), 0.25, 0.1875, 0, 2);
}

TEST_P(Random, MistakesAreNamedAtTheCall) {
  const Array key = random::key(7, device());
  expect_error<TypeError>([&] { random::uniform(key.astype(int32), {1}); }, {"not a key"});
  expect_error<TypeError>([&] { random::normal(key, {1}, int32); }, {"random::normal", "int32"});
  expect_error<InvalidArgument>([&] { random::integers(key, {1}, 3, 3); }, {"random::integers"});
  expect_error<OverflowError>([&] { random::integers(key, {1}, 0, 300, uint8); }, {"299", "uint8"});
  expect_error<InvalidArgument>([&] { random::bernoulli(key, {1}, 1.5); }, {"1.5"});
  expect_error<ShapeError>([&] { random::bernoulli(key, {1}, full({3}, 0.5, device())); },
                           {"bernoulli", "(3,)", "(1,)"});
}

LANEFUSE_ON_EACH_DEVICE(Random);

}  // namespace
}  // namespace lanefuse::test
