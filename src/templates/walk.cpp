#include "templates/walk.hpp"

#include "lang/flow.hpp"

namespace lanefuse::templates {

namespace {

class Walker {
 public:
  Walker(const Frame& frame, const Team& team, const WalkOptions& options, Visit visit)
      : frame_(frame),
        box_(options.reduced ? frame.instance().reduced : frame.instance().kept),
        team_(team),
        options_(options),
        visit_(visit) {}

  void flat(const Range& range) const {
    const auto place_of = [&](Expr flat) { return frame_.place(box_, flat); };
    if (options_.width == 1 || options_.whole_runs || !box_.extents.empty()) {
      run(range, place_of, options_.width, options_.unroll, options_.single_pass);
      return;
    }
    // A single line may end in part of a run.
    const Expr runs_end = range.end & -options_.width;
    run({range.begin, runs_end}, place_of, options_.width, options_.unroll, options_.single_pass);
    run({max(range.begin, runs_end), range.end}, place_of, 1, 1,
        team_.least_size >= options_.width);
  }

  void segmented(const Range& range) const {
    const lang::Var next(range.begin);
    lang::while_([&] { return next.get() < range.end; },
                 [&] {
                   const Place start = frame_.place(box_, next.get());
                   const Expr line_left =
                       minus(frame_[box_.extents.back().value], start.coordinates.back());
                   const Expr length = min(line_left, minus(range.end, start.flat));
                   const auto place_of = [&](Expr distance) { return start.shifted(distance); };
                   run({frame_.index(0), length}, place_of, options_.width, options_.unroll, false);
                   next.set(plus(start.flat, length));
                 });
  }

 private:
  using PlaceOf = FunctionRef<Place(Expr)>;

  void run(const Range& range, PlaceOf place_of, int width, int unroll, bool single_pass) const {
    const Expr stride = times(team_.size, width);
    const auto loop = [&](Expr begin, Expr end, int points, bool masked) {
      const auto pass = [&](Expr first) {
        Batch batch{.width = width};
        const Expr own = plus(first, times(team_.rank, width));
        for (int k = 0; k < points; ++k) {
          const Expr position = plus(own, times(stride, k));
          Point& point = batch.points.emplace_back(options_.base);
          (options_.reduced ? point.reduced : point.kept) = place_of(position);
          if (masked) point.valid = both(point.valid, position < end);
        }
        visit_(batch);
      };
      if (single_pass) {
        lang::if_(begin < end, [&] { pass(begin); });
      } else {
        lang::for_(begin, end, times(stride, points), pass);
      }
    };
    if (team_.is_alone && unroll == 1) {
      loop(range.begin, range.end, 1, false);
      return;
    }
    if (options_.always_masked) {
      loop(range.begin, range.end, unroll, true);
      return;
    }
    const Expr whole_end =
        plus(range.begin, minus(range.end, range.begin) & -times(stride, unroll));
    loop(range.begin, whole_end, unroll, false);
    loop(whole_end, range.end, 1, !team_.is_alone);
  }

  const Frame& frame_;
  const Box& box_;
  const Team& team_;
  const WalkOptions& options_;
  Visit visit_;
};

}  // namespace

Team group_team(const Frame& frame) {
  const int size = frame.structure().group_size;
  return {frame.query(ir::Op::LocalId), frame.index(size), size};
}

WalkOptions inner_walk(const Frame& frame, Point base) {
  const Structure& structure = frame.structure();
  return {.reduced = frame.instance().arrangement.inner_is_reduced(),
          .base = std::move(base),
          .width = structure.width,
          .unroll = structure.unroll,
          // Predication is free on a GPU, and keeps all of a short row's loads in flight together.
          .always_masked = !structure.simd_cores,
          .single_pass = !structure.simd_cores && structure.kind == Template::Cell};
}

Expr inner_walk_length(const Frame& frame) {
  const Instance& instance = frame.instance();
  if (frame.structure().walk == Walk::Tiled) return frame[frame.sizes().tiles];
  return frame[(instance.arrangement.inner_is_reduced() ? instance.reduced : instance.kept).count];
}

void walk(const Frame& frame, const Range& range, const Team& team, const WalkOptions& options,
          Visit visit) {
  switch (frame.structure().walk) {
    case Walk::Flat: Walker(frame, team, options, visit).flat(range); break;
    case Walk::Segmented: Walker(frame, team, options, visit).segmented(range); break;
    case Walk::Tiled: walk_tiles(frame, range, options, visit); break;
  }
}

}  // namespace lanefuse::templates
