#include "harness/host_array.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <random>

#include <lanefuse/creation.hpp>
#include <lanefuse/eval.hpp>

#include "harness/within_traits.hpp"

namespace lanefuse::test {

namespace {

std::int64_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

void advance(Position& position, const Shape& shape) {
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (++position[axis] < shape[axis]) return;
    position[axis] = 0;
  }
}

}  // namespace

HostArray HostArray::tabulate(const Shape& shape,
                              const std::function<double(const Position&)>& element) {
  HostArray array{shape, std::vector<double>(count_of(shape))};
  Position position(shape.size());
  for (double& slot : array.elements) {
    slot = element(position);
    advance(position, shape);
  }
  return array;
}

HostArray HostArray::whole_numbers(const Shape& shape, int low, int high, unsigned seed) {
  std::mt19937 random(seed);
  return tabulate(
      shape, [&](const Position&) { return low + static_cast<int>(random() % (high - low + 1)); });
}

double HostArray::at(const Position& position) const {
  const std::int64_t* own = position.data() + (position.size() - shape.size());
  std::int64_t flat = 0;
  for (const std::int64_t extent : shape) {
    flat = flat * extent + (extent == 1 ? 0 : *own);
    ++own;
  }
  return elements.at(flat);
}

HostArray HostArray::reduce(const std::vector<int>& axes,
                            const std::function<double(const std::vector<double>&)>& fold) const {
  std::vector<int> kept;
  HostArray result;
  for (int axis = 0; axis < rank(); ++axis) {
    if (std::ranges::count(axes, axis) != 0) continue;
    kept.push_back(axis);
    result.shape.push_back(shape[axis]);
  }
  std::vector<std::vector<double>> lines(count_of(result.shape));
  Position position(shape.size());
  for (const double element : elements) {
    std::int64_t line = 0;
    for (const int axis : kept) line = line * shape[axis] + position[axis];
    lines[line].push_back(element);
    advance(position, shape);
  }
  std::ranges::transform(lines, std::back_inserter(result.elements), fold);
  return result;
}

HostArray HostArray::sum(const std::vector<int>& axes) const {
  return reduce(axes,
                [](const auto& line) { return std::accumulate(line.begin(), line.end(), 0.0); });
}

Array HostArray::upload(DType type, const Device& device) const {
  if (type == float32)
    return asarray(std::vector<float>(elements.begin(), elements.end()), shape, device);
  if (type == int32)
    return asarray(std::vector<int>(elements.begin(), elements.end()), shape, device);
  if (!device.supports(float64)) return upload(type, lanefuse::device("check")).to(device);
  Array array = asarray(elements, shape, device).astype(type);
  eval(array);
  return array;
}

double first_greatest(const std::vector<double>& line) {
  auto found = std::ranges::find_if(line, [](double value) { return std::isnan(value); });
  if (found == line.end()) found = std::ranges::max_element(line);
  return static_cast<double>(found - line.begin());
}

testing::AssertionResult matches(const Array& actual, const HostArray& expected, double tolerance) {
  if (actual.shape() != expected.shape) {
    return testing::AssertionFailure() << "shape " << actual.shape() << ", not " << expected.shape;
  }
  // Reading the common types as they are spares a conversion kernel.
  const auto read = [&]<class T>(T) {
    const std::vector<T> values = actual.to_vector<T>();
    return std::vector<double>(values.begin(), values.end());
  };
  const DType type = actual.dtype();
  const std::vector<double> elements = type == float32 ? read(0.0f)
                                       : type == int32 ? read(0)
                                       : type == int64 ? read(std::int64_t{})
                                       : type == bool_ ? read(false)
                                                       : read(0.0);
  const bool has_nan = has_ieee_floats(actual.device());
  for (std::size_t k = 0; k < elements.size(); ++k) {
    const double got = elements[k];
    const double exact = expected.elements.at(k);
    const bool overflows = type == float32 && std::fabs(exact) > FLT_MAX;
    const double wanted = overflows ? std::copysign(HUGE_VAL, exact) : exact;
    const bool is_close = std::isfinite(wanted) &&
                          std::fabs(got - wanted) <= tolerance * std::fmax(1, std::fabs(wanted));
    if (got != wanted && !is_close && !(std::isnan(wanted) && (std::isnan(got) || !has_nan))) {
      return testing::AssertionFailure() << "element " << k << " of " << type << actual.shape()
                                         << " is " << got << ", not " << wanted;
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult holds(const Array& actual, const Shape& shape,
                               const std::vector<double>& elements) {
  return matches(actual, {shape, elements});
}

std::int64_t launches_in(const Device& device, const std::function<void()>& action) {
  const std::int64_t before = stats(device).launches;
  action();
  return stats(device).launches - before;
}

}  // namespace lanefuse::test
