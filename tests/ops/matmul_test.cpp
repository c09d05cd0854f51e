// Products too large to fuse, through the device's library and through the generated kernel.

#include <gmock/gmock.h>
#include <lanefuse/lanefuse.hpp>

#include "devices/check/open.hpp"
#include "harness/devices.hpp"
#include "harness/environment.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

HostArray host_copy(const Array& x) { return {x.shape(), astype(x, float64).to_vector<double>()}; }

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

LANEFUSE_ON_EACH_DEVICE(LargeProducts);

}  // namespace
}  // namespace lanefuse::test
