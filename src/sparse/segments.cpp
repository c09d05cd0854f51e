#include "sparse/segments.hpp"

#include <algorithm>
#include <limits>

#include "support/integers.hpp"

namespace lanefuse::sparse {

namespace {

constexpr std::int64_t max_width = 256;
/// What it costs to find a piece and to store its total, in entries.
constexpr std::int64_t piece_overhead = 6;

struct Run {
  std::int64_t segment = 0;
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t length() const { return end - begin; }
};

/// Narrow pieces waste little on filling, and wide ones leave few totals.
std::int64_t cheapest_width(const std::vector<Run>& runs) {
  std::int64_t longest = 1;
  for (const Run& run : runs) longest = std::max(longest, run.length());
  std::int64_t best = 1;
  std::int64_t least_cost = std::numeric_limits<std::int64_t>::max();
  for (std::int64_t power = 2; power <= max_width; power *= 2) {
    const std::int64_t width = std::min(power, longest);
    std::int64_t cost = 0;
    for (const Run& run : runs) cost += ceil_div(run.length(), width) * (width + piece_overhead);
    if (cost < least_cost) std::tie(best, least_cost) = std::pair(width, cost);
    if (width == longest) break;
  }
  return best;
}

}  // namespace

Segments::Segments(const Indices& starts, runtime::Context& context) {
  constexpr std::int64_t empty = -1;
  Indices places(starts.size() - 1, empty);
  std::vector<Run> runs;
  for (std::int64_t segment = 0; segment < std::ssize(places); ++segment) {
    const Run run{segment, starts[segment], starts[segment + 1]};
    if (run.length() > 0) runs.push_back(run);
  }
  has_empty_ = runs.size() < places.size();

  std::int64_t entries = starts.back();
  std::int64_t earlier_totals = 0;
  do {
    const std::int64_t width = cheapest_width(runs);
    Indices window;
    Indices own_begin;
    Indices own_end;
    std::vector<Run> unfinished;
    bool has_filling = false;
    for (const Run& run : runs) {
      const std::int64_t first_piece = std::ssize(window);
      for (std::int64_t begin = run.begin; begin < run.end; begin += width) {
        window.push_back(std::min(begin, entries - width));
        own_begin.push_back(begin - window.back());
        own_end.push_back(std::min(begin + width, run.end) - window.back());
      }
      has_filling = has_filling || run.length() % width != 0;
      places[run.segment] = earlier_totals + first_piece;
      if (run.length() > width)
        unfinished.push_back({run.segment, first_piece, std::ssize(window)});
    }
    levels_.push_back({width, upload(window, index_type(entries), context),
                       upload(own_begin, int32, context), upload(own_end, int32, context),
                       has_filling});
    entries = std::ssize(window);
    earlier_totals += entries;
    runs = std::move(unfinished);
  } while (!runs.empty());

  if (levels_.size() == 1 && !has_empty_) return;
  std::ranges::replace(places, empty, earlier_totals);
  places_ = upload(places, index_type(earlier_totals), context);
}

Value Segments::Level::cut(const Value& entries) const {
  Shape shape = entries.shape();
  shape[0] -= width - 1;
  shape.insert(shape.begin() + 1, width);
  graph::IndexMap sliding = graph::IndexMap::identity(entries.rank());
  sliding.axes.insert(sliding.axes.begin(), {0, 1});
  return take_rows(graph::view(entries, std::move(shape), std::move(sliding)), window);
}

Value Segments::Level::without_filling(Value pieces, ir::Bits neutral) const {
  if (!has_filling) return pieces;
  const Shape shape = pieces.shape();
  runtime::Context& context = pieces.context();
  Value place = graph::broadcast(graph::iota(width, int32, context), {shape[0], width});
  Value otherwise = graph::constant(neutral, shape, pieces.dtype(), context);
  return step("within_piece",
              {std::move(pieces), std::move(otherwise), spread(place, shape),
               spread(own_begin, shape), spread(own_end, shape)},
              [](std::span<const lang::Expr> x) {
                return select((x[2] >= x[3]) & (x[2] < x[4]), x[0], x[1]);
              });
}

Values Segments::reduce(const graph::ReducerRef& reducer, Values pieces) const {
  std::vector<Values> totals(pieces.size());
  for (const Level& level : levels_) {
    for (std::size_t part = 0; part < pieces.size(); ++part) {
      if (&level != &levels_.front()) pieces[part] = level.cut(pieces[part]);
      pieces[part] = level.without_filling(std::move(pieces[part]), reducer->neutral[part]);
    }
    pieces = graph::reduce(reducer, std::move(pieces), graph::AxisSet().set(1));
    for (std::size_t part = 0; part < pieces.size(); ++part) totals[part].push_back(pieces[part]);
  }
  if (!places_) return pieces;
  for (std::size_t part = 0; part < pieces.size(); ++part) {
    Shape one = pieces[part].shape();
    one[0] = has_empty_ ? 1 : 0;
    totals[part].push_back(
        graph::constant(reducer->neutral[part], one, reducer->types[part], places_->context()));
    pieces[part] = take_rows(graph::concat(std::move(totals[part]), 0), *places_);
  }
  return pieces;
}

}  // namespace lanefuse::sparse
