// The gradient of random chains of views, against a count on the host of where each element went.

#include <random>

#include <lanefuse/creation.hpp>
#include <lanefuse/grad.hpp>
#include <lanefuse/manipulation.hpp>

#include "harness/effort.hpp"
#include "harness/host_array.hpp"

namespace lanefuse::test {
namespace {

Array random_views(Array x, unsigned seed) {
  std::mt19937 engine(seed);
  const auto below = [&](std::int64_t limit) { return static_cast<int>(engine() % limit); };
  for (int left = 1 + below(3); left > 0 && x.ndim() > 0 && x.size() < 2000; --left) {
    const int axis = below(x.ndim());
    const std::int64_t extent = x.shape(axis);
    std::vector<Subscript> subscripts(axis, Slice{});
    switch (below(6)) {
      case 0: {
        const int size = 1 + below(extent);
        x = unfold(x, axis, size, 1 + below(4));
        continue;
      }
      case 1: x = moveaxis(x, axis, below(x.ndim())); continue;
      case 2: {
        Shape shape = x.shape();
        shape.insert(shape.begin() + axis, 2);
        x = broadcast_to(expand_dims(x, axis), shape);
        continue;
      }
      case 3: subscripts.emplace_back(below(extent)); break;
      default:
        while (std::ssize(subscripts) < x.ndim()) {
          const int step = below(6) - 3;
          subscripts.emplace_back(
              Slice{below(x.shape(subscripts.size())), {}, step < 0 ? step : step + 1});
        }
    }
    x = x[subscripts];
  }
  return x;
}

TEST(Views, SendEachCotangentToItsElement) {
  const Device check = device("check");
  const Array places = reshape(arange(2 * 9 * 7, float32, check), {2, 9, 7});
  for (unsigned seed = 0; seed < effort(100U, 3000U); ++seed) {
    const auto [views, pullback] = vjp(
        [&](const Array& x) {
          return std::vector{random_views(x, seed), random_views(x, seed + 9999)};
        },
        places);
    HostArray expected{places.shape(), std::vector<double>(places.size())};
    std::vector<Array> cotangents;
    for (const Array& view : views) {
      const HostArray cotangent = HostArray::whole_numbers(view.shape(), -9, 9, seed);
      const std::vector<int> sources = view.to_vector<int>();
      for (std::size_t k = 0; k < sources.size(); ++k)
        expected.elements[sources[k]] += cotangent.elements[k];
      cotangents.push_back(cotangent.upload(float32, check));
    }
    ASSERT_TRUE(matches(pullback(cotangents), expected)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace lanefuse::test
