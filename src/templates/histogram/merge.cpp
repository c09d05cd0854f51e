// The launches that visit every partial bin: clearing them, and combining them into the
// destination.

#include <bit>

#include "ir/evaluate.hpp"
#include "templates/histogram/routines.hpp"

namespace lanefuse::templates::histogram {

namespace {

using ir::Op;

class Clear final : public Routine {
 public:
  Clear(BinFormat format, Table table, std::int64_t count)
      : format_(std::move(format)), table_(std::move(table)), count_(count) {}

  [[nodiscard]] std::string_view name() const override { return "histogram_clear"; }

  void bind(Bindings& bindings) override {
    format_.bind(bindings);
    table_.bind(bindings, format_, true);
    bound_count_ = bindings.variable(count_);
  }

  void record(const Frame& frame) const override {
    const Expr own = frame.query(Op::GlobalId);
    lang::if_(own < frame[bound_count_], [&] { Bins(format_, frame, table_).clear(own); });
    if (table_.locks < 0) return;
    lang::if_(own <= frame[table_.lock_mask], [&] {
      store(advance(frame.parameter(table_.locks_pointer), own, uint32), lang::constant(uint32, 0));
    });
  }

 private:
  BinFormat format_;
  Table table_;
  std::int64_t count_;
  Number bound_count_;
};

class MergeRows final : public Routine {
 public:
  explicit MergeRows(Merge job) : job_(std::move(job)) {}

  [[nodiscard]] std::string_view name() const override { return "histogram_merge"; }

  void bind(Bindings& bindings) override {
    job_.format.bind(bindings);
    job_.partials.bind(bindings, job_.format, false);
    for (std::size_t part = 0; part < job_.types.size(); ++part) {
      const DType type = job_.types[part];
      homes_.push_back(bindings.pointer(job_.homes[part], type, true));
      bindings.note(job_.initial[part] < 0);
      initial_.push_back(job_.initial[part] < 0 ? -1 : bindings.scalar(job_.initial[part], type));
    }
    bins_ = bindings.variable(job_.bins);
    chunk_ = bindings.variable(job_.chunk);
    bindings.note(job_.depth > 1);
    depth_shift_ = bindings.variable(std::countr_zero(static_cast<unsigned>(job_.depth)));
    bindings.note(job_.first_groups < 0);
    if (job_.first_groups < 0) {
      rows_ = bindings.variable(job_.rows);
    } else {
      first_groups_ = bindings.pointer(job_.first_groups, int32, false);
      window_ = bindings.divisor(job_.window);
    }
  }

  /// The items of a group are layers, each of which takes some of the rows for a run of bins.
  void record(const Frame& frame) const override {
    const bool is_deep = job_.depth > 1;
    const Expr item = frame.query(Op::LocalId);
    const Expr shift = is_deep ? frame[depth_shift_] : frame.index(0);
    const Expr across = frame.index(frame.structure().group_size) >> shift;
    const Expr layer = is_deep ? item / across : frame.index(0);
    const Range range = frame.share(frame.query(Op::GroupId), chunk_, frame[bins_]);
    lang::for_(range.begin, range.end, across, [&](Expr first) {
      const Expr bin = plus(first, is_deep ? item & (across - 1) : item);
      const Registers total(neutral(*job_.format.reducer));
      lang::if_(bin < range.end,
                [&] { add_rows(frame, bin, layer, frame.index(1) << shift, total); });
      if (is_deep) fold_layers(frame, across, total);
      lang::if_((bin < range.end) & (layer == 0), [&] { deliver(frame, bin, total.get()); });
    });
  }

 private:
  void add_rows(const Frame& frame, Expr bin, Expr layer, Expr depth,
                const Registers& total) const {
    const int in_flight = frame.structure().simd_cores ? 1 : 8;
    const BinFormat& format = job_.format;
    Range rows{frame.index(0), frame[rows_]};
    Expr pitch = frame[bins_];
    if (first_groups_ >= 0) {
      const auto [range, within_range] = frame.divide(bin, window_);
      const auto first_group = [&](Expr number) {
        return cast(bin.type(),
                    load(int32, advance(frame.parameter(first_groups_), number, int32)));
      };
      rows = {first_group(range), first_group(range + 1)};
      pitch = frame[window_.value];
      bin = within_range;
    }
    const Bins partials(format, frame, job_.partials);
    lang::for_(plus(rows.begin, layer), rows.end, times(depth, in_flight), [&](Expr first) {
      Exprs exists;
      Exprs places;
      for (int k = 0; k < in_flight; ++k) {
        const Expr row = plus(first, times(depth, k));
        exists.push_back(row < rows.end);
        places.push_back(plus(times(k == 0 ? first : select(exists[k], row, first), pitch), bin));
      }
      const std::vector<Totals> all = partials.get_all(places);
      Totals sum = all.front();
      for (int k = 1; k < in_flight; ++k)
        sum = select(exists[k], combine(format, sum, all[k]), sum);
      total.set(combine(format, total.get(), sum));
    });
  }

  void fold_layers(const Frame& frame, Expr across, const Registers& total) const {
    const int size = frame.structure().group_size;
    const Expr item = frame.query(Op::LocalId);
    const Bins shared(job_.format, size);
    const lang::Var half(frame.index(size / 2));
    lang::while_([&] { return half.get() >= across; },
                 [&] {
                   shared.set(item, total.get());
                   lang::barrier();
                   lang::if_(item < half.get(), [&] {
                     total.set(combine(job_.format, total.get(), shared.get(item + half.get())));
                   });
                   lang::barrier();
                   half.set(half.get() >> 1);
                 });
  }

  /// A bin that no input reached keeps its very bits, even if the neutral element is not quite one.
  void deliver(const Frame& frame, Expr bin, const Totals& total) const {
    const BinFormat& format = job_.format;
    Totals old;
    Exprs places;
    for (std::size_t part = 0; part < homes_.size(); ++part) {
      places.push_back(advance(frame.parameter(homes_[part]), bin, job_.types[part]));
      old.push_back(initial_[part] < 0 ? load(job_.types[part], places.back())
                                       : frame.parameter(initial_[part]));
    }
    Totals updated =
        format.separate.empty() ? combine(format, as_bin(format, old), total) : Totals();
    for (std::size_t part = 0; part < updated.size(); ++part)
      updated[part] = cast(job_.types[part], updated[part]);
    for (std::size_t part = 0; part < format.separate.size(); ++part) {
      const DType type = job_.types[part];
      const DType wider =
          itemsize(type) > itemsize(total[part].dtype()) ? type : total[part].dtype();
      updated.push_back(cast(type, apply(ir::combining_op(format.separate[part]),
                                         {cast(wider, old[part]), cast(wider, total[part])})));
    }
    updated = select(is_neutral(format, total), old, updated);
    for (std::size_t part = 0; part < homes_.size(); ++part) store(places[part], updated[part]);
  }

  Merge job_;
  std::vector<int> homes_;
  std::vector<int> initial_;
  int first_groups_ = -1;
  Number bins_;
  Number chunk_;
  Number depth_shift_;
  Number rows_;
  Divisor window_;
};

}  // namespace

RoutineRef clear(BinFormat format, Table table, std::int64_t count) {
  return std::make_shared<Clear>(std::move(format), std::move(table), count);
}

RoutineRef merge(Merge job) { return std::make_shared<MergeRows>(std::move(job)); }

}  // namespace lanefuse::templates::histogram
