#include "templates/histogram/local_window.hpp"

#include <algorithm>
#include <bit>

namespace lanefuse::templates::histogram {

namespace {

/// The hot rows, or else the spare place, follow the copies.
int extra_places(const Frame& frame, const Allotment& allotment) {
  return std::max(1, allotment.hot_rows * frame.structure().subgroup_size);
}

}  // namespace

void BoundCopies::bind(Bindings& bindings, const Allotment& allotment, bool by_subgroup) {
  allotment.format.bind(bindings);
  bindings.note(allotment.capacity);
  bindings.note(allotment.hot_rows);
  bindings.note(is_by_subgroup = by_subgroup);
  shift = bindings.variable(std::countr_zero(static_cast<unsigned>(allotment.copies)));
  bin_stride = by_subgroup ? Number{.constant = 1} : bindings.variable(allotment.copies);
  copy_stride = by_subgroup ? bindings.variable(allotment.window) : Number{.constant = 1};
}

LocalWindow::LocalWindow(const Frame& frame, const Allotment& allotment, const BoundCopies& copies,
                         Expr count, Expr sample)
    : frame_(frame),
      allotment_(allotment),
      copies_(copies),
      count_(count),
      bins_(allotment.format, allotment.capacity + extra_places(frame, allotment)) {
  const Expr shift = frame[copies.shift];
  const Expr last_copy = (frame.index(1) << shift) - 1;
  const Expr owner = frame.query(copies.is_by_subgroup ? ir::Op::SubgroupId : ir::Op::LocalId);
  // Alone on a core, a subgroup has one copy; saying so keeps its accesses consecutive.
  const bool is_alone = frame.structure().simd_cores && copies.is_by_subgroup;
  own_copy_ = is_alone ? frame.index(0) : times(owner & last_copy, frame[copies.copy_stride]);
  const Expr used = (copies.is_by_subgroup ? frame[copies.copy_stride] : count) << shift;
  for_each_shared(frame, used, [&](Expr place) { bins_.clear(place); });
  for_each_shared(frame, frame.index(extra_places(frame, allotment)),
                  [&](Expr place) { bins_.clear(plus(spare_place(), place)); });
  if (allotment.hot_rows > 0) hot_.emplace(frame, allotment.hot_rows, sample);
}

Expr LocalWindow::place_of(Expr bin) const {
  const Expr cold = plus(times(bin, frame_[copies_.bin_stride]), own_copy_);
  if (!hot_) return cold;
  const Expr hot = hot_->place_of(bin);
  return select(hot >= 0, spare_place() + hot, cold);
}

void LocalWindow::finish(const Bins& row, Expr first) const {
  const BinFormat& format = allotment_.format;
  const Expr bin_stride = frame_[copies_.bin_stride];
  const Expr copy_stride = frame_[copies_.copy_stride];
  const auto absorb = [&](Expr place, const Totals& more) {
    bins_.set(place, combine(format, bins_.get(place), more));
  };
  lang::barrier();
  if (hot_) {
    hot_->drain(format, bins_, spare_place(),
                [&](Expr bin, const Totals& total) { absorb(times(bin, bin_stride), total); });
    lang::barrier();
  }
  const Expr shift = frame_[copies_.shift];
  lang::for_(frame_.index(0), shift, 1, [&](Expr round) {
    const Expr level = shift - 1 - round;
    const Expr half = frame_.index(1) << level;
    for_each_shared(frame_, count_ << level, [&](Expr pair) {
      const Expr place = (pair >> level) * bin_stride + (pair & (half - 1)) * copy_stride;
      absorb(place, bins_.get(place + half * copy_stride));
    });
    lang::barrier();
  });
  for_each_shared(frame_, count_,
                  [&](Expr bin) { row.set(plus(first, bin), bins_.get(times(bin, bin_stride))); });
}

}  // namespace lanefuse::templates::histogram
