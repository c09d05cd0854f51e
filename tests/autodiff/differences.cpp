#include "differences.hpp"

#include <cmath>
#include <random>

#include <lanefuse/elementwise.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/grad.hpp>
#include <lanefuse/reduction.hpp>

#include "harness/effort.hpp"
#include "harness/host_array.hpp"

namespace lanefuse::test {

namespace {

using Function = std::function<Array(const Arrays&)>;
using Point = std::vector<HostArray>;

/// The elements are floats, so that both types see the same numbers.
HostArray random_array(const Shape& shape, float low, float high, unsigned seed) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<float> draw(low, high);
  return HostArray::tabulate(shape, [&](const Position&) { return draw(engine); });
}

Arrays upload(const Point& point, DType type, const Device& device) {
  Arrays arrays;
  arrays.reserve(point.size());
  for (const HostArray& part : point) arrays.push_back(part.upload(type, device));
  return arrays;
}

Array weighted_sum(const Array& x, unsigned seed) {
  return sum(x * random_array(x.shape(), -1, 1, seed).upload(x.dtype(), x.device()));
}

double loss_at(const Function& loss, Point point, const Point& direction, double distance) {
  for (std::size_t k = 0; k < point.size(); ++k) {
    for (std::size_t i = 0; i < point[k].elements.size(); ++i)
      point[k].elements[i] += distance * direction[k].elements[i];
  }
  return loss(upload(point, float64, device("check"))).item<double>();
}

/// A slope along a random direction is wrong if any element of the gradient is.
void expect_slope(const Function& loss, const Point& point, DType type, const Device& device) {
  constexpr double step = 1e-6;
  const Arrays gradients = grad(loss)(upload(point, type, device));
  eval(gradients);
  Point direction;
  double slope = 0;
  double magnitude = 0;
  for (std::size_t k = 0; k < point.size(); ++k) {
    ASSERT_EQ(gradients[k].shape(), point[k].shape);
    ASSERT_EQ(gradients[k].dtype(), type);
    direction.push_back(random_array(point[k].shape, -1, 1, 50 + k));
    const std::vector<double> elements = gradients[k].to_vector<double>();
    for (std::size_t i = 0; i < elements.size(); ++i) {
      slope += elements[i] * direction[k].elements[i];
      magnitude += std::abs(elements[i] * direction[k].elements[i]);
    }
  }
  const double expected =
      (loss_at(loss, point, direction, step) - loss_at(loss, point, direction, -step)) / (2 * step);
  EXPECT_NEAR(slope, expected, (type == float64 ? 1e-7 : 1e-5) * (magnitude + 0.1));
}

}  // namespace

void Differences::expect_gradients(const std::vector<GradientCase>& cases) const {
  const bool is_quick_to_compile = is_interpreted() || device().name() == "cpu";
  const std::size_t stride = is_quick_to_compile ? 1 : effort(8, 1);
  for (std::size_t number = 0; number < cases.size(); number += stride) {
    const GradientCase& given = cases[number];
    SCOPED_TRACE(given.name);
    Point point;
    for (const Shape& shape : given.shapes)
      point.push_back(random_array(shape, 0.25, 0.75, 1 + point.size()));
    const Function loss = [&](const Arrays& x) { return weighted_sum(given.function(x), 20); };
    expect_slope(loss, point, is_interpreted() ? widest_float(device()) : float32, device());
    if (!is_interpreted() || !device().supports(float64)) continue;

    SCOPED_TRACE("second derivative");
    // The square gives even a linear function a cotangent that depends on the arguments.
    const Function curved = [&](const Arrays& x) {
      return weighted_sum(square(given.function(x)), 20);
    };
    const Function slope = [&](const Arrays& x) {
      Array total = weighted_sum(x.front(), 30) * 0;
      for (const Array& part : grad(curved)(x)) total = total + weighted_sum(part, 30);
      return total;
    };
    expect_slope(slope, point, float64, device());
  }
}

}  // namespace lanefuse::test
