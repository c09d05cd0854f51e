#include "templates/histogram/local_window.hpp"

#include <algorithm>
#include <bit>

namespace lanefuse::templates::histogram {

namespace {

/// After the copies comes a row for dropped inputs, and then the hot rows.
int extra_places(const Frame& frame, const Allotment& allotment) {
  return (1 + allotment.hot_rows) * frame.structure().subgroup_size;
}

}  // namespace

void BoundCopies::bind(Bindings& bindings, const Allotment& allotment, bool by_subgroup) {
  allotment.format.bind(bindings);
  bindings.note(allotment.capacity);
  bindings.note(allotment.hot_rows);
  bindings.note(is_by_subgroup = by_subgroup);
  shift = bindings.variable(std::countr_zero(static_cast<unsigned>(allotment.copies)));
  // The commonest strides are compiled in, which saves a third of a count's instructions.
  const int stride = by_subgroup ? 1 : allotment.copies;
  const bool is_common = stride == 1 || stride == 32;
  bindings.note(is_common ? stride : 0);
  bin_stride = is_common ? Number{.constant = stride} : bindings.variable(stride);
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
  for_each_shared(frame, used, [&](Expr place) { bins_.clear(place); }, 8);
  for_each_shared(frame, frame.index(extra_places(frame, allotment)),
                  [&](Expr place) { bins_.clear(plus(allotment.capacity, place)); });
  if (allotment.hot_rows > 0) hot_.emplace(frame, allotment.hot_rows, sample);
}

Expr LocalWindow::first_hot_place() const {
  return frame_.index(allotment_.capacity + frame_.structure().subgroup_size);
}

Expr LocalWindow::own_place(Expr bin) const {
  return plus(times(bin, frame_[copies_.bin_stride]), own_copy_);
}

Expr LocalWindow::place_of(const Entry& entry) const {
  return select(entry.valid, own_place(entry.bin),
                plus(allotment_.capacity, frame_.query(ir::Op::LaneId)));
}

void LocalWindow::update(const std::vector<Entry>& entries) const {
  const BinFormat& format = allotment_.format;
  Exprs places;
  for (const Entry& entry : entries) places.push_back(place_of(entry));
  const auto with_hot_places = [&] {
    Exprs moved;
    for (const Entry& entry : entries) {
      const Expr hot = hot_->place_of(entry.bin);
      moved.push_back(
          select(entry.valid & (hot >= 0), first_hot_place() + hot, places[moved.size()]));
    }
    return moved;
  };
  if (hot_) places = if_value(hot_->any(), with_hot_places, places);
  for (std::size_t k = 0; k < entries.size(); ++k) {
    // Dropped inputs would contend for their row.
    bins_.update(places[k], as_bin(format, entries[k].values),
                 format.contends() ? entries[k].valid : Expr());
  }
}

void LocalWindow::finish(const Bins& row, Expr first) const {
  const BinFormat& format = allotment_.format;
  const Expr bin_stride = frame_[copies_.bin_stride];
  const Expr copy_stride = frame_[copies_.copy_stride];
  lang::barrier();
  if (hot_) {
    hot_->drain(format, bins_, first_hot_place(), [&](const Entry& hot) {
      bins_.update(hot.bin * bin_stride, hot.values, hot.valid);
    });
    lang::barrier();
  }
  const Expr shift = frame_[copies_.shift];
  lang::for_(frame_.index(0), shift, 1, [&](Expr round) {
    const Expr level = shift - 1 - round;
    const Expr half = frame_.index(1) << level;
    for_each_shared(frame_, count_ << level, [&](Expr pair) {
      const Expr place = (pair >> level) * bin_stride + (pair & (half - 1)) * copy_stride;
      bins_.set(place, combine(format, bins_.get(place), bins_.get(place + half * copy_stride)));
    });
    lang::barrier();
  });
  row.set_all(frame_, first, count_, [&](Expr bin) { return bins_.get(times(bin, bin_stride)); });
}

}  // namespace lanefuse::templates::histogram
