// Products too large to fuse, through the device's library and through the generated kernel.

#include <gmock/gmock.h>
#include <lanefuse/lanefuse.hpp>

#include "devices/check/open.hpp"
#include "devices/cpu/open.hpp"
#include "harness/devices.hpp"
#include "harness/environment.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

HostArray host_copy(const Array& x) { return {x.shape(), x.to_vector<double>()}; }

/// `batch` is the shape that the batch axes broadcast to.
HostArray product_by_loops(const HostArray& a, const HostArray& b, Shape batch = {}) {
  const std::int64_t depth = a.shape.back();
  batch.push_back(a.shape.end()[-2]);
  batch.push_back(b.shape.back());
  return HostArray::tabulate(batch, [&](const Position& at) {
    Position left = at;
    Position right = at;
    double total = 0;
    for (std::int64_t k = 0; k < depth; ++k) {
      left.back() = right.end()[-2] = k;
      total += a.at(left) * b.at(right);
    }
    return total;
  });
}

testing::AssertionResult multiplies(const Array& a, const Array& b, const Shape& batch = {}) {
  const Array product = matmul(a, b);
  const std::string plan = explain(product);
  if (plan.find("matmul of") == std::string::npos) return testing::AssertionFailure() << plan;
  eval(product);
  return matches(product, product_by_loops(host_copy(a), host_copy(b), batch)) << plan;
}

Array whole_numbers(const Shape& shape, const Device& device, DType type = float32) {
  return HostArray::whole_numbers(shape, -3, 3, shape.front() + shape.back() * 7)
      .upload(type, device);
}

void check_orientations(const Device& device, std::int64_t rows, std::int64_t depth,
                        std::int64_t columns) {
  for (const Array& a :
       {whole_numbers({rows, depth}, device), whole_numbers({depth, rows}, device).T()}) {
    for (const Array& b :
         {whole_numbers({depth, columns}, device), whole_numbers({columns, depth}, device).T()}) {
      EXPECT_TRUE(multiplies(a, b));
    }
  }
}

class LargeProducts : public OnEachDevice {
 protected:
  [[nodiscard]] Array numbers(const Shape& shape, DType type = float32) const {
    return whole_numbers(shape, device(), type);
  }

  static void by_each_route(const std::function<void()>& body) {
    for (const char* setting : {"on", "off"}) {
      SCOPED_TRACE(testing::Message() << "LANEFUSE_BLAS=" << setting);
      const ScopedVariable blas("LANEFUSE_BLAS", setting);
      body();
    }
  }
};

TEST_P(LargeProducts, TakeEitherOperandTransposed) {
  by_each_route([&] { check_orientations(device(), 33, 35, 37); });
}

TEST_P(LargeProducts, ReadViewsWithoutCopying) {
  by_each_route([&] {
    const Array a = numbers({40, 33});
    const Array b = numbers({2, 35, 40});
    const Array product = matmul(a.T(), matrix_transpose(b));
    EXPECT_EQ(launches_in(device(), [&] { eval(product); }), 1);
    EXPECT_TRUE(multiplies(flip(a).T(), a));
    EXPECT_TRUE(multiplies(broadcast_to(numbers({40}), {33, 40}), a));
  });
}

TEST_P(LargeProducts, StoreOperandsThatAreNotViews) {
  by_each_route([&] {
    const Array a = numbers({36, 34});
    EXPECT_THAT(explain(matmul((a + 1).T(), a)), StartsWith("2 kernels"));
    EXPECT_TRUE(multiplies((a + 1).T(), a));
    EXPECT_TRUE(multiplies(reshape(a.T(), {36, 34}), ones({34, 33}, float32, device())));
    EXPECT_TRUE(multiplies(sum(numbers({36, 3, 34}), {.axes = {1}}).T(), astype(a, int8)));
  });
}

TEST_P(LargeProducts, ReplayAndRunUnfused) {
  by_each_route([&] {
    const auto chain = [](const Array& a, const Array& b, const Array& scale) {
      return matmul(matmul(a.T(), b * 2), broadcast_to(scale, {35, 33})).T() + 1;
    };
    const auto compiled = compile(chain);
    const Array b = numbers({34, 35});
    const Array scale = full({}, 3, float32, device());
    for (const Array& a : {numbers({34, 33}), numbers({33, 34}).T()}) {
      const HostArray first = product_by_loops(host_copy(a.T()), host_copy(b * 6));
      const HostArray sums = first.sum({1});
      const HostArray expected =
          HostArray::tabulate({33, 33}, [&](const Position& at) { return sums.at({at[1]}) + 1; });
      EXPECT_TRUE(matches(compiled(a, b, scale), expected));
      EXPECT_TRUE(matches(compiled(a, b, 3), expected));
      const ScopedOptions unfused({.fusion = false});
      EXPECT_TRUE(matches(chain(a, b, scale), expected));
    }
  });
}

TEST_P(LargeProducts, SpanManyTiles) {
  if (is_interpreted()) GTEST_SKIP() << "too large to interpret";
  by_each_route([&] {
    EXPECT_TRUE(multiplies(numbers({270, 201}).T(), numbers({270, 19})));
    EXPECT_TRUE(multiplies(numbers({18, 17}), numbers({530, 17}).T()));
  });
}

TEST_P(LargeProducts, BroadcastBatches) {
  by_each_route([&] {
    const Array stacked = numbers({2, 3, 17, 19});
    const Array crossed = permute_dims(numbers({3, 19, 2, 18}), {2, 0, 1, 3});
    EXPECT_TRUE(multiplies(stacked, crossed, {2, 3}));
    EXPECT_TRUE(multiplies(stacked, numbers({19, 18}), {2, 3}));
    EXPECT_TRUE(multiplies(numbers({2, 1, 18, 17}), stacked[0], {2, 3}));
    EXPECT_THAT(explain(matmul(stacked, numbers({19, 18}))), HasSubstr("102 x 19 by 19 x 18,"));
  });
}

TEST_P(LargeProducts, TakeEveryKindOfNumber) {
  by_each_route([&] {
    for (const DType type : supported(device(), {int16, int64, float16, float64})) {
      const Array a = numbers({35, 36}, type)[{Slice{1}, Slice{3}}];
      EXPECT_EQ(matmul(a, a.T()).dtype(), type);
      EXPECT_TRUE(multiplies(a, a.T())) << type;
    }
    const Array bytes = full({33, 33}, 3, uint8, device());
    EXPECT_TRUE(holds(max(matmul(bytes, bytes)), {}, {33 * 9 % 256}));
  });
}

TEST_P(LargeProducts, KeepAllOfFloat32) {
  by_each_route([&] {
    // TF32 would drop the last bit of this number, and float16 totals would stall at 2,048.
    const double fine = 1 + 0x1p-23;
    const Array identity = eye(64, device());
    EXPECT_TRUE(holds(min(matmul(full({64, 64}, fine, float32, device()), identity)), {}, {fine}));
    if (is_interpreted()) return;
    const Array halves = ones({17, 2100}, float16, device());
    EXPECT_TRUE(holds(min(matmul(halves, halves.T())), {}, {2100}));
  });
}

TEST_P(LargeProducts, StayAccurateOverLongDepths) {
  if (is_interpreted()) GTEST_SKIP() << "too large to interpret";
  by_each_route([&] {
    constexpr int depth = 500001;
    for (const auto& [type, tolerance] : {std::pair(float32, 2e-5), std::pair(float16, 1e-3)}) {
      const Array x = full({depth, 17}, 0.1, type, device());
      const double element = x[{0, 0}].item<double>();
      const HostArray expected{{17, 17}, std::vector(17 * 17, depth * element * element)};
      EXPECT_TRUE(matches(matmul(x.T(), x), expected, tolerance));
    }
    EXPECT_TRUE(multiplies(numbers({17, 16411}), numbers({16411, 17})));
  });
}

TEST_P(LargeProducts, OverwriteNoOperandThatIsStillNeeded) {
  if (is_interpreted()) GTEST_SKIP() << "too large to interpret";
  Array x = HostArray::whole_numbers({520, 520}, 1, 1).upload(float32, device());
  const Array next = x + 1;
  const Array product = matmul(std::move(x), next);
  EXPECT_TRUE(holds(stack({min(product), max(product)}), {2}, {1040, 1040}));
}

TEST_P(LargeProducts, GoToTheLibraryUnlessItIsOff) {
  const Array a = numbers({40, 40});
  const std::string library(
      device().context().device().gemm_library({.left = {1, 1}, .right = {1, 1}}));
  const auto plan_with = [&](const char* setting) {
    const ScopedVariable blas("LANEFUSE_BLAS", setting);
    return explain(matmul(a, a));
  };
  EXPECT_THAT(plan_with("off"), HasSubstr("tiled"));
  expect_error<InvalidArgument>([&] { plan_with("no"); }, {"LANEFUSE_BLAS", "'off'"});
  EXPECT_THAT(explain(matmul(a, a[{Slice{}, Slice{0, 16}}])), Not(HasSubstr("matmul of")));
  if (library.empty() && !is_interpreted()) GTEST_SKIP() << "its matrix library is not installed";
  EXPECT_THAT(plan_with("on"), HasSubstr(library.empty() ? "tiled" : "in " + library));
}

LANEFUSE_ON_EACH_DEVICE(LargeProducts);

// Under `check`, an access out of bounds is a fault.
TEST(GeneratedProducts, FitSmallDevicesOfEitherKind) {
  for (const bool simd_cores : {false, true}) {
    backend::Traits traits = check::default_traits();
    traits.simd_cores = simd_cores;
    traits.subgroup_size = 4;
    traits.preferred_group_size = 8;
    traits.local_memory_bytes = simd_cores ? 4096 : 1024;
    runtime::Context context("check", check::open_check(traits));
    check_orientations(Device(context), 29, 35, 37);
  }
}

#if LANEFUSE_HAS_CPU
TEST(CpuProducts, GiveTheSameBitsOnAnyNumberOfThreads) {
  const auto product_on = [](const char* threads) {
    const ScopedVariable count("LANEFUSE_THREADS", threads);
    runtime::Context context("cpu", cpu::open_cpu());
    const Array x = random::normal(random::key(1, Device(context)), {411, 530});
    return matmul(x, x.T()).to_vector<float>();
  };
  EXPECT_TRUE(product_on("1") == product_on("3"));
}
#endif

}  // namespace
}  // namespace lanefuse::test
