#include <algorithm>
#include <cmath>
#include <random>

#include <lanefuse/manipulation.hpp>

#include "fusion/random_graph.hpp"
#include "harness/within_traits.hpp"

namespace lanefuse::test {

namespace {

/// Sums of this many products of two such elements are exact in float32.
constexpr std::int64_t max_elements = 40000;
constexpr double max_magnitude = 20;

/// Every matrix in the pool has the same rows.
class RowGenerator {
 public:
  RowGenerator(unsigned seed, const Device& device) : random_(seed), device_(device) {}

  RandomGraph run() {
    rows_ = pick({1, 2, 7, 33, 256, 257, 257, 260, 301, 301, 520, 1031});
    type_ = pick({float32, float32, float32, widest_float(device_), int32});
    pool_.push_back(input(rows_, random_width()));
    RandomGraph graph;
    for (int step = 2 + below(8); step > 0; --step) {
      const Twin x = below(3) > 0 ? pool_.back() : any();
      const Twin made = within_rows(x);
      if (made.array.size() <= max_elements) pool_.push_back(tamed(made));
      story_ += " " + to_string(x.host.shape) + " -> " + to_string(made.host.shape) + "\n";
    }
    graph.outputs.push_back(output(pool_.back()));
    for (int more = below(3); more > 0; --more) graph.outputs.push_back(output(any()));
    if (below(6) == 0) graph.held.push_back(any());
    graph.story = story_;
    pool_.clear();
    return graph;
  }

 private:
  int below(std::int64_t limit) { return static_cast<int>(random_() % limit); }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }
  Twin any() { return pool_[below(std::ssize(pool_))]; }
  static std::int64_t width_of(const Twin& x) { return x.host.shape[1]; }
  std::int64_t thin_width() { return pick({1, 1, 2, 3, 4, 5, 10}); }

  std::int64_t random_width() {
    const int width =
        pick({2, 3, 4, 5, 8, 10, 16, 17, 24, 31, 32, 33, 64, 100, 128, 130, 1000, 4100, 16388});
    return width * rows_ <= max_elements ? width : random_width();
  }

  Twin input(std::int64_t rows, std::int64_t columns) {
    const bool transposed = below(8) == 0;
    const Shape shape = transposed ? Shape{columns, rows} : Shape{rows, columns};
    const Twin twin = Twin::of(HostArray::whole_numbers(shape, -4, 4, random_()), type_, device_);
    return transposed ? twin.T() : twin;
  }

  static Twin tamed(const Twin& x) {
    const auto is_small = [](double v) { return std::fabs(v) <= max_magnitude; };
    return std::ranges::all_of(x.host.elements, is_small) ? x : x % 19;
  }

  Twin partner(const Twin& x) {
    for (int tries = 0; tries < 4; ++tries) {
      Twin other = any();
      if (width_of(x) == 1 || width_of(other) == 1 || width_of(other) == width_of(x)) return other;
    }
    return input(below(2) == 0 ? 1 : rows_, width_of(x));
  }

  Twin along_rows(const Twin& x) {
    const int which = below(4);
    return which == 0   ? argmax(x, Over::EachRow)
           : which == 1 ? max(x, Over::EachRow)
                        : sum(x, Over::EachRow);
  }

  Twin within_rows(const Twin& x) {
    const int move = below(11);
    story_ += "move " + std::to_string(move);
    const std::int64_t width = width_of(x);
    const std::int64_t first = below(width);
    switch (move) {
      case 0: return x * partner(x);
      case 1: return maximum(x, partner(x));
      case 2: return along_rows(x);
      case 3:
      case 4: return x - along_rows(any());
      case 5:
        return matmul(x,
                      input(width, width <= 10 && below(2) == 0 ? random_width() : thin_width()));
      case 6: return cumulative_sum(x);
      case 7: return x.columns(first, first + 1 + below(width - first));
      case 8: return below(2) == 0 ? beside({x, any()}) : beside({along_rows(x), any(), x});
      case 9: return x + sum(any(), Over::All) % 7;
      default: return upside_down(x) + x;
    }
  }

  /// Takes each row from another, which a kernel by rows must not mistake for its own.
  Twin upside_down(const Twin& x) const {
    return {flip(x.array, 0), HostArray::tabulate(x.host.shape, [&](const Position& at) {
              return x.host.at({rows_ - 1 - at[0], at[1]});
            })};
  }

  Twin output(const Twin& x) {
    const int which = below(8);
    story_ += "output " + std::to_string(which) + "\n";
    const Twin other = any();
    switch (which) {
      case 0: return sum(x, Over::EachColumn) * 2;
      case 1: return sum(x);
      case 2: return below(2) == 0 ? min(x, Over::EachColumn) : argmax(x, Over::EachColumn);
      case 3:
      case 4:
        if (width_of(x) * width_of(other) > 2000) return x;
        return which == 3 ? matmul(other.T(), x) : matmul(x.T(), other);
      default: return x;
    }
  }

  std::mt19937 random_;
  Device device_;
  std::int64_t rows_ = 1;
  DType type_ = float32;
  std::vector<Twin> pool_;
  std::string story_;
};

}  // namespace

RandomGraph random_row_graph(unsigned seed, const Device& device) {
  return RowGenerator(seed, device).run();
}

}  // namespace lanefuse::test
