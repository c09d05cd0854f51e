#include "fusion/random_graph.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduce_by_index.hpp>
#include <lanefuse/reduction.hpp>
#include <lanefuse/system.hpp>

#include "harness/within_traits.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {

namespace {

constexpr std::int64_t max_elements = 12000;
/// Products of two such, and sums of `max_elements`, are exact in float32.
constexpr double max_magnitude = 500;

class Generator {
 public:
  Generator(unsigned seed, const Device& device) : random_(seed), device_(device) {}

  RandomGraph run() {
    using Move = Twin (Generator::*)(const Twin&);
    static constexpr Move moves[] = {
        &Generator::binary, &Generator::binary, &Generator::binary,   &Generator::unary,
        &Generator::choose, &Generator::sliced, &Generator::permuted, &Generator::reshaped,
        &Generator::joined, &Generator::padded, &Generator::windowed, &Generator::taken,
        &Generator::summed, &Generator::summed, &Generator::extremum, &Generator::updated,
        &Generator::binned};
    pool_.push_back(input(random_shape()));
    for (int step = 1 + below(12); step > 0; --step) {
      const Twin source = chance(2) ? pool_.back() : any();
      Twin made = (this->*moves[below(std::size(moves))])(source);
      if (made.array.size() > max_elements || made.array.ndim() > 5) continue;
      story_ +=
          " " + to_string(source.array.shape()) + " -> " + to_string(made.array.shape()) + "\n";
      pool_.push_back(tamed(std::move(made)));
      if (chance(12)) eval(pool_.back().array);
    }
    RandomGraph graph{.outputs = {pool_.back()}, .story = story_};
    for (int more = below(4); more > 0; --more) graph.outputs.push_back(any());
    if (chance(3)) graph.held.push_back(any());
    pool_.clear();
    return graph;
  }

 private:
  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random_() % limit); }
  bool chance(int one_in) { return below(one_in) == 0; }
  const Twin& any() { return pool_[below(std::ssize(pool_))]; }
  int axis_of(const Twin& x) { return static_cast<int>(below(x.host.rank())); }
  void note(const char* move) { story_ += move; }

  Shape random_shape() {
    static constexpr int extents[] = {1,  1,  2,  3,  4,  5,  7,  8,  9,   12,  13,  15,   16,
                                      17, 31, 32, 33, 48, 64, 67, 97, 128, 257, 600, 4099, 8192};
    Shape shape;
    std::int64_t count = 1;
    for (int axes = chance(20) ? 0 : 1 + below(3) + below(2); axes > 0; --axes) {
      const std::int64_t extent = chance(80) ? 0 : extents[below(std::size(extents))];
      if (count * extent > max_elements) continue;
      count *= std::max<std::int64_t>(extent, 1);
      shape.push_back(extent);
    }
    std::ranges::shuffle(shape, random_);
    return shape;
  }

  /// Stored in any of several types, sometimes transposed, and converted to one that has room.
  Twin input(const Shape& shape) {
    static constexpr DType types[] = {float32, float32, float32, float32, int32,
                                      float64, int64,   uint8,   int16,   float16};
    const DType drawn = types[below(std::size(types))];
    const DType type = drawn == float64 ? widest_float(device_) : drawn;
    const bool transposed = chance(5);
    Shape stored = shape;
    if (transposed) std::ranges::reverse(stored);
    const HostArray host = HostArray::whole_numbers(stored, type == uint8 ? 0 : -9, 9, random_());
    Twin twin{host.upload(type, device_), host};
    if (itemsize(type) < 4) twin.array = twin.array.astype(chance(2) ? float32 : int32);
    if (!transposed) return twin;
    return {permute_dims(twin.array), HostArray::tabulate(shape, [&](Position at) {
              std::ranges::reverse(at);
              return host.at(at);
            })};
  }

  static Twin mapped(Array array, const Twin& x, const std::function<double(double)>& f) {
    HostArray host = x.host;
    std::ranges::transform(host.elements, host.elements.begin(), f);
    return {std::move(array), std::move(host)};
  }

  /// The elements of `array` are those of `x` at the positions that `source` leads to.
  static Twin moved(Array array, const Twin& x, const std::function<void(Position&)>& source) {
    HostArray host = HostArray::tabulate(array.shape(), [&](Position at) {
      source(at);
      return x.host.at(at);
    });
    return {std::move(array), std::move(host)};
  }

  static Twin tamed(Twin x) {
    if (std::ranges::all_of(x.host.elements,
                            [](double v) { return std::fabs(v) <= max_magnitude; })) {
      return x;
    }
    return mapped(x.array % 19, x, [](double v) { return v - 19 * std::floor(v / 19); });
  }

  /// Something that broadcasts to the shape of `x`, if possible from the graph so far.
  Twin partner(const Twin& x) {
    for (int tries = 0; tries < 3; ++tries) {
      const Twin& other = any();
      const Shape& shape = other.host.shape;
      if (shape.size() <= x.host.shape.size() &&
          std::equal(shape.rbegin(), shape.rend(), x.host.shape.rbegin(),
                     [](auto a, auto b) { return a == b || a == 1; })) {
        return other;
      }
    }
    Shape shape = x.host.shape;
    for (std::int64_t& extent : shape) extent = chance(4) ? 1 : extent;
    return pool_.emplace_back(input(shape));
  }

  Twin binary(const Twin& a) {
    note("binary");
    const Twin b = partner(a);
    const std::int64_t which = below(4);
    const Array result = which == 0   ? a.array + b.array
                         : which == 1 ? b.array - a.array
                         : which == 2 ? a.array * b.array
                                      : maximum(a.array, b.array);
    return {result, HostArray::tabulate(a.host.shape, [&](const Position& at) {
              const double x = a.host.at(at);
              const double y = b.host.at(at);
              return which == 0 ? x + y : which == 1 ? y - x : which == 2 ? x * y : std::max(x, y);
            })};
  }

  Twin unary(const Twin& x) {
    note("unary");
    const auto k = static_cast<int>(below(5));
    return mapped(abs(x.array - k), x, [&](double v) { return std::fabs(v - k); });
  }

  Twin choose(const Twin& a) {
    note("where");
    const Twin b = partner(a);
    return {where(a.array > b.array, 3, b.array),
            HostArray::tabulate(a.host.shape, [&](const Position& at) {
              return a.host.at(at) > b.host.at(at) ? 3 : b.host.at(at);
            })};
  }

  struct Cut {
    int axis;
    std::int64_t first;
    std::int64_t step;
    std::int64_t count;
    std::vector<Subscript> subscripts;
  };

  Cut random_cut(const Twin& x) {
    const int axis = axis_of(x);
    const std::int64_t extent = x.host.shape[axis];
    const std::int64_t step = (chance(2) ? 1 : 1 + below(3)) * (chance(4) ? -1 : 1);
    const std::int64_t skipped = below(std::min<std::int64_t>(extent, 5));
    Cut cut{axis, step > 0 ? skipped : extent - 1 - skipped, step,
            (extent - 1 - skipped) / std::abs(step) + 1, std::vector<Subscript>(axis, Slice{})};
    cut.subscripts.emplace_back(Slice{.start = cut.first, .step = step});
    return cut;
  }

  static bool is_solid(const Twin& x) { return x.host.rank() > 0 && !x.host.elements.empty(); }

  Twin sliced(const Twin& x) {
    if (!is_solid(x)) return unary(x);
    note("slice");
    const Cut cut = random_cut(x);
    return moved(x.array[cut.subscripts], x,
                 [&](Position& at) { at[cut.axis] = cut.first + at[cut.axis] * cut.step; });
  }

  Twin updated(const Twin& x) {
    if (!is_solid(x)) return unary(x);
    note("update");
    const Cut cut = random_cut(x);
    const Twin values = partner(moved(x.array[cut.subscripts], x, [](Position&) {}));
    return {update(x.array, cut.subscripts, values.array.astype(x.array.dtype())),
            HostArray::tabulate(x.host.shape, [&](Position at) {
              const std::int64_t distance = at[cut.axis] - cut.first;
              if (distance % cut.step != 0 || distance / cut.step < 0) return x.host.at(at);
              at[cut.axis] = distance / cut.step;
              return values.host.at(at);
            })};
  }

  Twin permuted(const Twin& x) {
    note("permute");
    std::vector<int> order(x.host.rank());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    return moved(permute_dims(x.array, order), x, [&](Position& at) {
      const Position own = at;
      for (std::size_t axis = 0; axis < own.size(); ++axis) at[order[axis]] = own[axis];
    });
  }

  Twin reshaped(const Twin& x) {
    if (!is_solid(x)) return unary(x);
    note("reshape");
    Shape shape(std::vector(1 + below(3), 1));
    for (std::int64_t rest = x.array.size(), prime = 2; rest > 1; ++prime) {
      for (; rest % prime == 0; rest /= prime) shape[below(std::ssize(shape))] *= prime;
    }
    return {reshape(x.array, shape), {shape, x.host.elements}};
  }

  Twin joined(const Twin& x) {
    if (x.host.rank() == 0) return unary(x);
    note("concat");
    const int axis = axis_of(x);
    std::vector<Twin> parts = {x};
    std::vector<Array> arrays = {x.array};
    for (int more = chance(8) ? 17 : 1 + below(2); more > 0; --more) {
      Shape shape = x.host.shape;
      shape[axis] = below(5);
      parts.push_back(chance(3) && more < 3 ? x : input(shape));
      arrays.push_back(parts.back().array);
    }
    const Array whole = concat(arrays, axis);
    return {whole, HostArray::tabulate(whole.shape(), [&](Position at) {
              auto part = parts.begin();
              for (; at[axis] >= part->host.shape[axis]; ++part) at[axis] -= part->host.shape[axis];
              return part->host.at(at);
            })};
  }

  Twin padded(const Twin& x) {
    if (x.host.rank() == 0) return unary(x);
    note("pad");
    std::vector<Padding> widths;
    while (widths.size() < x.host.shape.size()) widths.push_back({below(3), below(2)});
    const Array whole = pad(x.array, widths, {.value = 7});
    return {whole, HostArray::tabulate(whole.shape(), [&](Position at) {
              for (std::size_t axis = 0; axis < at.size(); ++axis) {
                at[axis] -= widths[axis].before;
                if (at[axis] < 0 || at[axis] >= x.host.shape[axis]) return 7.0;
              }
              return x.host.at(at);
            })};
  }

  Twin windowed(const Twin& x) {
    if (!is_solid(x)) return unary(x);
    note("window");
    const int axis = axis_of(x);
    const std::int64_t window = 1 + below(std::min<std::int64_t>(x.host.shape[axis], 4));
    const std::int64_t step = 1 + below(2);
    return moved(sliding_window_view(x.array, {window}, {.axes = axis, .steps = {step}}), x,
                 [&](Position& at) {
                   at[axis] = at[axis] * step + at.back();
                   at.pop_back();
                 });
  }

  Twin taken(const Twin& x) {
    if (x.host.rank() == 0) return unary(x);
    note("take");
    const int axis = axis_of(x);
    const auto extent = static_cast<int>(x.host.shape[axis]);
    const HostArray indices =
        HostArray::whole_numbers({1 + below(20)}, -extent - 1, extent, random_());
    const Array result = take(x.array, indices.upload(chance(2) ? int32 : int64, device_), axis);
    return {result, HostArray::tabulate(result.shape(), [&](Position at) {
              const auto index = static_cast<std::int64_t>(indices.elements[at[axis]]);
              at[axis] = index < 0 ? index + extent : index;
              return at[axis] >= 0 && at[axis] < extent ? x.host.at(at) : 0;
            })};
  }

  /// The axes before the one that is binned are batches, and those after it a vector.
  Twin binned(const Twin& x) {
    if (x.host.rank() == 0) return unary(x);
    note("reduce_by_index");
    const int axis = axis_of(x);
    Shape shape = x.host.shape;
    Shape key_shape = shape;
    key_shape.resize(axis + 1);
    const Twin along = partner(input(key_shape));
    const Array keys = broadcast_to(along.array.astype(int32), key_shape);
    const DType type = x.array.dtype();
    if (!chance(4)) shape[axis] = below(12);
    const Twin start = shape == x.host.shape ? x : input(shape);
    const bool adds = chance(2);
    // On the smallest devices, many bins rule some strategies out.
    const bool is_forced = start.array.size() < 2000 && chance(2);
    auto strategy = static_cast<HistogramStrategy>(is_forced ? below(6) : 0);
    // Each range of keys needs an item of the group, and one more.
    if (strategy == HistogramStrategy::Partition && traits(device_).max_group_size == 1) {
      strategy = HistogramStrategy::Automatic;
    }
    // A bin wider than any atomic needs a lock, which not every device can hold.
    if (strategy == HistogramStrategy::Global &&
        itemsize(type) > device_.context().traits().max_atomic_bytes) {
      strategy = HistogramStrategy::Automatic;
    }
    HostArray bins = start.host;
    const auto add_to_bin = [&](Position at) {
      const double value = x.host.at(at);
      at[axis] =
          static_cast<std::int64_t>(along.host.at(Position(at.begin(), at.begin() + axis + 1)));
      if (at[axis] < 0 || at[axis] >= shape[axis]) return 0.0;
      std::int64_t place = 0;
      for (std::size_t k = 0; k < at.size(); ++k) place = place * shape[k] + at[k];
      double& bin = bins.elements[place];
      return bin = adds ? bin + value : std::max(bin, value);
    };
    HostArray::tabulate(x.host.shape, add_to_bin);
    return {
        reduce_by_index(start.array.astype(type), keys, x.array, adds ? monoid::add : monoid::max,
                        {.batch_axes = axis, .strategy = strategy}),
        bins};
  }

  ReduceOptions random_reduction(const Twin& x, std::vector<int>& axes) {
    for (int axis = 0; axis < x.host.rank(); ++axis) {
      if (!chance(3)) axes.push_back(axis);
    }
    return {.axes = axes, .keepdims = chance(2)};
  }

  static Twin shaped(Array array, HostArray host, const ReduceOptions& options) {
    if (options.keepdims) {
      for (const std::int64_t axis : *options.axes.list())
        host.shape.insert(host.shape.begin() + axis, 1);
    }
    return {std::move(array), std::move(host)};
  }

  Twin summed(const Twin& x) {
    note("sum");
    std::vector<int> axes;
    const ReduceOptions options = random_reduction(x, axes);
    return shaped(sum(x.array, options), x.host.sum(axes), options);
  }

  Twin extremum(const Twin& x) {
    if (!is_solid(x)) return summed(x);
    std::vector<int> axes;
    const ReduceOptions options = random_reduction(x, axes);
    const std::int64_t which = below(3);
    note(which == 0 ? "argmax" : which == 1 ? "min" : "last");
    if (which == 0)
      return shaped(argmax(x.array, options), x.host.reduce(axes, first_greatest), options);
    if (which == 1) {
      const auto least = [](const std::vector<double>& line) { return std::ranges::min(line); };
      return shaped(min(x.array, options), x.host.reduce(axes, least), options);
    }
    const Monoid last_nonzero{0,
                              [](const Array& a, const Array& b) { return where(b != 0, b, a); }};
    const auto last = [](const std::vector<double>& line) {
      return std::accumulate(line.begin(), line.end(), 0.0,
                             [](double a, double b) { return b != 0 ? b : a; });
    };
    return shaped(reduce(x.array, last_nonzero, options), x.host.reduce(axes, last), options);
  }

  std::mt19937 random_;
  Device device_;
  std::vector<Twin> pool_;
  std::string story_;
};

}  // namespace

RandomGraph random_graph(unsigned seed, const Device& device) {
  return Generator(seed, device).run();
}

}  // namespace lanefuse::test
