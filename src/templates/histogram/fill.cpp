// The pass over the inputs, for every strategy but Partition.

#include <deque>

#include "templates/histogram/in_turn.hpp"
#include "templates/histogram/local_window.hpp"
#include "templates/histogram/routines.hpp"
#include "templates/walk.hpp"

namespace lanefuse::templates::histogram {

namespace {

/// The arguments of one histogram.
struct Bound {
  Table table;
  std::int64_t bins = 0;
  Number total;
  Number section_bins;
  Number window;
  Number last_row;
  BoundCopies copies;
};

struct Share {
  Expr section;
  Expr split;
  Expr pass;
};

/// One histogram within one group.
class Filler {
 public:
  /// A barrier must follow.
  Filler(const Frame& frame, const Choice& choice, const Allotment& allotment, const Bound& bound,
         const Share& share, const Entry& sample, bool has_lines)
      : frame_(frame),
        format_(allotment.format),
        table_(format_, frame, bound.table),
        is_whole_(choice.sections == 1 && choice.passes == 1),
        has_lines_(has_lines) {
    const Expr total = frame[bound.total];
    const Expr section_first = times(share.section, frame[bound.section_bins]);
    const Expr section_end = min(total, plus(section_first, frame[bound.section_bins]));
    first_ =
        is_whole_ ? frame.index(0) : plus(section_first, times(share.pass, frame[bound.window]));
    count_ = is_whole_ ? total : max(0, min(frame[bound.window], minus(section_end, first_)));
    const Expr row = choice.site == Site::Destination  ? frame.index(0)
                     : choice.site == Site::SharedRows ? share.split & frame[bound.last_row]
                                                       : share.split;
    base_ = plus(times(row, total), first_);

    Expr sampled;
    if (allotment.hot_rows > 0)
      sampled = select(in_window(sample).valid, in_window(sample).bin, -1);
    if (choice.site == Site::LocalMemory) {
      local_.emplace(frame, allotment, bound.copies, count_, sampled);
    } else if (choice.site == Site::OwnRow) {
      for_each_shared(frame, count_, [&](Expr bin) { table_.clear(plus(base_, bin)); });
    } else if (allotment.hot_rows > 0) {
      const int places = allotment.hot_rows * frame.structure().subgroup_size;
      hot_bins_.emplace(format_, places);
      for_each_shared(frame, frame.index(places), [&](Expr place) { hot_bins_->clear(place); });
      hot_.emplace(frame, allotment.hot_rows, sampled);
    }
  }

  void update(std::vector<Entry> entries) const {
    for (Entry& entry : entries) entry = in_window(entry);
    if (frame_.structure().simd_cores && !has_lines_) {
      update_in_turn(entries);
    } else if (local_ && format_.update() != Update::Plain) {
      local_->update(entries);
    } else {
      for (const Entry& entry : entries) update_one(entry);
    }
  }

  void finish() const {
    if (local_) local_->finish(table_, base_);
    if (!hot_) return;
    lang::barrier();
    hot_->drain(format_, *hot_bins_, frame_.index(0),
                [&](const Entry& hot) { table_.update(base_ + hot.bin, hot.values, hot.valid); });
  }

 private:
  [[nodiscard]] const Bins& bins() const { return local_ ? local_->bins() : table_; }

  [[nodiscard]] Entry in_window(Entry entry) const {
    if (is_whole_) return entry;
    entry.bin = minus(entry.bin, first_);
    entry.valid = entry.valid & within(entry.bin, count_);
    return entry;
  }

  void update_one(const Entry& entry) const {
    const Totals values = as_bin(format_, entry.values);
    const Expr place = local_ ? local_->own_place(entry.bin) : plus(base_, entry.bin);
    Expr is_cold;
    if (hot_) {
      const Expr hot = hot_->place_of(entry.bin);
      hot_bins_->update(hot, values, entry.valid & (hot >= 0));
      is_cold = hot < 0;
    }
    bins().update(place, values, both(entry.valid, is_cold));
  }

  void update_in_turn(const std::vector<Entry>& entries) const {
    std::vector<Entry> placed;
    placed.reserve(entries.size());
    for (const Entry& entry : entries) {
      placed.push_back(local_ ? Entry{local_->place_of(entry), {}, entry.values}
                              : Entry{base_ + entry.bin, entry.valid, entry.values});
    }
    histogram::update_in_turn(frame_, format_, bins(), placed);
  }

  const Frame& frame_;
  const BinFormat& format_;
  Bins table_;
  bool is_whole_;
  bool has_lines_;
  /// The group's window among all the bins, and where that begins in the table.
  Expr first_;
  Expr count_;
  Expr base_;
  std::optional<LocalWindow> local_;
  std::optional<Bins> hot_bins_;
  std::optional<HotKeys> hot_;
};

class Fill final : public Routine {
 public:
  Fill(const Workload& work, Choice choice, std::vector<Table> tables)
      : choice_(std::move(choice)), has_lines_(work.line > 1) {
    for (std::size_t k = 0; k < tables.size(); ++k)
      bound_.push_back({std::move(tables[k]), work.histograms[k].bins});
  }

  [[nodiscard]] std::string_view name() const override { return "histogram"; }

  void bind(Bindings& bindings) override {
    for (const bool fact : {has_lines_, choice_.sections == 1, choice_.passes == 1})
      bindings.note(fact);
    bindings.note(static_cast<int>(choice_.site));
    passes_ =
        choice_.passes == 1 ? Divisor{.value = {.constant = 1}} : bindings.divisor(choice_.passes);
    section_positions_ = bindings.variable(choice_.section_positions);
    for (std::size_t k = 0; k < bound_.size(); ++k) {
      const Allotment& own = choice_.allotments[k];
      Bound& bound = bound_[k];
      bound.copies.bind(bindings, own,
                        has_lines_ && (own.copies == 1 || own.format.update() != Update::Plain));
      bound.table.bind(bindings, own.format, true);
      bound.total = bindings.variable(bound.bins);
      bound.section_bins = bindings.variable(own.section_bins);
      bound.window = bindings.variable(own.window);
      bound.last_row = bindings.variable(own.copies - 1);
    }
  }

  void record(const Frame& frame) const override {
    // The passes over a split are neighbours, so they run together and share it in the cache.
    const auto [rest, pass] = frame.divide(frame.query(ir::Op::GroupId), passes_);
    const auto [section, split] = frame.divide(rest, frame.sizes().splits);
    const Range whole =
        frame.share(section, section_positions_, frame[frame.instance().kept.count]);
    const Range part = frame.share(split, frame.sizes().chunk, minus(whole.end, whole.begin));
    const Expr begin = min(plus(whole.begin, part.begin), whole.end);
    const Range range{begin, plus(whole.begin, part.end)};

    const std::vector<std::vector<Entry>> samples = sample(frame, range);
    std::deque<Filler> fillers;
    for (std::size_t k = 0; k < bound_.size(); ++k) {
      fillers.emplace_back(frame, choice_, choice_.allotments[k], bound_[k],
                           Share{section, split, pass}, samples[k].front(), has_lines_);
    }
    if (choice_.site <= Site::OwnRow) lang::barrier();

    const Structure& structure = frame.structure();
    const WalkOptions options{.width = structure.width, .unroll = structure.unroll};
    walk(frame, range, group_team(frame), options, [&](const Batch& batch) {
      const auto entries = entries_of(frame, batch, choice_.passes == 1 ? Expr() : pass == 0);
      for (std::size_t k = 0; k < fillers.size(); ++k) fillers[k].update(entries[k]);
    });
    for (const Filler& filler : fillers) filler.finish();
  }

 private:
  /// An input for each item, spread over the range.
  [[nodiscard]] std::vector<std::vector<Entry>> sample(const Frame& frame,
                                                       const Range& range) const {
    if (std::ranges::max(choice_.allotments, {}, &Allotment::hot_rows).hot_rows == 0)
      return {bound_.size(), std::vector<Entry>(1)};
    // Whole subgroups are spread, so that each still reads one run of memory.
    const int subgroups = choice_.group_size / frame.structure().subgroup_size;
    const Expr spacing =
        max(frame.structure().subgroup_size, minus(range.end, range.begin) / subgroups);
    const Expr position =
        range.begin + frame.query(ir::Op::SubgroupId) * spacing + frame.query(ir::Op::LaneId);
    const Point point{.kept = frame.place(frame.instance().kept, position),
                      .valid = position < range.end};
    return entries_of(frame, {.points = {point}}, lang::constant(bool_, 0));
  }

  Choice choice_;
  bool has_lines_;
  Divisor passes_;
  Number section_positions_;
  std::vector<Bound> bound_;
};

}  // namespace

std::vector<std::vector<Entry>> entries_of(const Frame& frame, const Batch& batch, Expr may_store) {
  const FusedKernel& kernel = frame.instance().kernel;
  std::vector<std::vector<Entry>> entries(kernel.histograms.size());
  for (const PointEvaluator& point : evaluate_main(frame, batch, may_store)) {
    for (int at = 0; at < std::ssize(kernel.main); ++at) {
      if (kernel.main[at].kind != Step::Kind::Bin) continue;
      for (int element = 0; element < batch.width; ++element) {
        const Exprs operands = point.operands(at, element);
        entries[kernel.main[at].source].push_back({point.value({at, 0}, element),
                                                   point.value({at, 1}, element),
                                                   Exprs(operands.begin() + 1, operands.end())});
      }
    }
  }
  return entries;
}

RoutineRef fill(const Workload& work, Choice choice, std::vector<Table> tables) {
  return std::make_shared<Fill>(work, std::move(choice), std::move(tables));
}

}  // namespace lanefuse::templates::histogram
