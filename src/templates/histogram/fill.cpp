// The pass over the inputs, for every strategy but Partition.

#include <deque>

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
         const Share& share, const Entry& sample)
      : frame_(frame),
        format_(allotment.format),
        table_(format_, frame, bound.table),
        is_whole_(choice.sections == 1 && choice.passes == 1) {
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

    const Expr sampled =
        allotment.hot_rows > 0 ? select(is_own(sample), bin_of(sample), -1) : Expr();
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

  void update(const Entry& entry) const {
    lang::if_(is_own(entry), [&] {
      const Totals values = as_bin(format_, entry.values);
      if (!hot_) {
        bins().update(place_of(entry), values);
        return;
      }
      const Expr hot = hot_->place_of(bin_of(entry));
      lang::if_(
          hot >= 0, [&] { hot_bins_->update(hot, values); },
          [&] { table_.update(place_of(entry), values); });
    });
  }

  /// Lanes work out places and values together and leave them in local memory. One lane then makes
  /// the updates, which the vectoriser turns into plain scalar code.
  void update_in_turn(const std::vector<Entry>& entries) const {
    const int lanes = frame_.structure().subgroup_size;
    const int count = lanes * static_cast<int>(entries.size());
    const Expr lane = frame_.query(ir::Op::LocalId);
    const Expr nowhere = local_ ? local_->spare_place() : frame_.index(-1);
    Exprs staged;
    for (int k = 0; k < std::ssize(entries); ++k) {
      const Entry& entry = entries[k];
      Exprs parts = entry.values.empty() ? Exprs() : as_bin(format_, entry.values);
      parts.push_back(select(is_own(entry), place_of(entry), nowhere));
      for (std::size_t part = 0; part < parts.size(); ++part) {
        const DType type = parts[part].dtype();
        if (k == 0) staged.push_back(lang::allocate(ir::Space::Local, type, count, "staged"));
        store(advance(staged[part], plus(lane, k * lanes), type), parts[part]);
      }
    }
    const DType index = nowhere.dtype();
    const auto place_at = [&](Expr at) { return load(index, advance(staged.back(), at, index)); };
    const auto apply_one = [&](Expr at) {
      Exprs values;
      for (std::size_t part = 0; part + 1 < staged.size(); ++part) {
        const DType type = format_.reducer->types[part];
        values.push_back(load(type, advance(staged[part], at, type)));
      }
      bins().update(place_at(at), as_bin(format_, values));
    };
    lang::barrier();
    lang::if_(lane == 0, [&] {
      if (local_) {
        lang::for_(frame_.index(0), count, lanes, [&](Expr first) {
          for (int k = 0; k < lanes; ++k) apply_one(plus(first, k));
        });
        return;
      }
      // Listing the inputs to keep takes no branch, so misses in the cache can overlap.
      const Expr list = lang::allocate(ir::Space::Local, index, count, "kept");
      const lang::Var kept(frame_.index(0));
      lang::for_(frame_.index(0), count, lanes, [&](Expr first) {
        for (int k = 0; k < lanes; ++k) {
          store(advance(list, kept.get(), index), plus(first, k));
          kept.set(plus(kept.get(), cast(index, place_at(plus(first, k)) >= 0)));
        }
      });
      lang::for_(frame_.index(0), kept.get(), 1,
                 [&](Expr at) { apply_one(load(index, advance(list, at, index))); });
    });
    lang::barrier();
  }

  void finish() const {
    if (local_) local_->finish(table_, base_);
    if (!hot_) return;
    lang::barrier();
    hot_->drain(format_, *hot_bins_, frame_.index(0),
                [&](Expr bin, const Totals& total) { table_.update(plus(base_, bin), total); });
  }

 private:
  [[nodiscard]] const Bins& bins() const { return local_ ? local_->bins() : table_; }
  [[nodiscard]] Expr bin_of(const Entry& entry) const { return minus(entry.bin, first_); }

  [[nodiscard]] Expr is_own(const Entry& entry) const {
    return is_whole_ ? entry.valid : entry.valid & within(bin_of(entry), count_);
  }

  [[nodiscard]] Expr place_of(const Entry& entry) const {
    return local_ ? local_->place_of(bin_of(entry)) : plus(base_, bin_of(entry));
  }

  const Frame& frame_;
  const BinFormat& format_;
  Bins table_;
  bool is_whole_;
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
                           Share{section, split, pass}, samples[k].front());
    }
    if (choice_.site <= Site::OwnRow) lang::barrier();

    const Structure& structure = frame.structure();
    const WalkOptions options{.width = structure.width,
                              .unroll = structure.unroll,
                              .always_masked = !structure.simd_cores};
    walk(frame, range, group_team(frame), options, [&](const Batch& batch) {
      const auto entries = entries_of(frame, batch, choice_.passes == 1 ? Expr() : pass == 0);
      for (std::size_t k = 0; k < fillers.size(); ++k) {
        if (structure.simd_cores && !has_lines_) {
          fillers[k].update_in_turn(entries[k]);
          continue;
        }
        for (const Entry& entry : entries[k]) fillers[k].update(entry);
      }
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
