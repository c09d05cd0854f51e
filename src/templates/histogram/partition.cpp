// The Partition strategy. Each tile of the inputs is sorted by range of key, in local memory, and
// written back to its own place, so no pass has to count first and no atomic leaves a group. Then
// each range is gathered from all the tiles into bins that fit local memory.

#include <algorithm>
#include <bit>

#include "array/reducers.hpp"
#include "templates/histogram/local_window.hpp"
#include "templates/histogram/routines.hpp"
#include "templates/scan/lanes.hpp"

namespace lanefuse::templates::histogram {

namespace {

using ir::Op;

Expr at(Expr table, Expr index) { return advance(table, index, int32); }
Expr read(const Frame& frame, Expr table, Expr index) {
  return cast(frame.instance().index_type(), load(int32, at(table, index)));
}

struct Sums {
  Expr before;
  Expr total;
};

/// Of one int32 from each item of the group.
Sums sum_across_group(const Frame& frame, Expr own) {
  const int lanes = frame.structure().subgroup_size;
  const int subgroups = frame.structure().group_size / lanes;
  const Expr lane = lang::query(Op::LaneId, int32);
  const Expr subgroup = lang::query(Op::SubgroupId, int32);
  Expr running = own;
  for (int distance = 1; distance < lanes; distance *= 2)
    running = running + select(lane >= distance, shuffle(running, lane - distance), 0);
  if (subgroups > std::max(max_gathered, lanes)) {
    const Frame adding = frame.reducing({graph::simple_reducer(ir::Combine::Add, int32)});
    const Prefix slabs = Slabs(adding, 1).exchange({shuffle(running, lane | (lanes - 1))});
    return {slabs.before[0] + running - own, slabs.total[0]};
  }
  const Expr totals = lang::allocate(ir::Space::Local, int32, subgroups, "subtotals");
  lang::if_(lane == lanes - 1, [&] { store(at(totals, subgroup), running); });
  lang::barrier();
  Expr earlier = lang::constant(int32, 0);
  Expr all = earlier;
  for (int first = 0; first < subgroups; first += lanes) {
    const Expr other = lane + first;
    const Expr subtotal = load(int32, at(totals, min(other, subgroups - 1)));
    earlier = earlier + select(other < subgroup, subtotal, 0);
    all = all + select(other < subgroups, subtotal, 0);
  }
  return {subgroup_reduce(ir::Combine::Add, earlier) + running - own,
          subgroup_reduce(ir::Combine::Add, all)};
}

/// What the three routines share.
class PartitionRoutine : public Routine {
 public:
  PartitionRoutine(Choice choice, Partitioned tables)
      : choice_(std::move(choice)), tables_(std::move(tables)) {}

 protected:
  void bind_tiles(Bindings& bindings, bool is_written) {
    bindings.note(choice_.tile);
    starts_ = bindings.pointer(tables_.starts, int32, is_written);
    ranges_ = bindings.variable(choice_.passes);
  }

  void bind_records(Bindings& bindings, bool is_written) {
    for (std::size_t part = 0; part < tables_.types.size(); ++part)
      records_.push_back(bindings.pointer(tables_.records[part], tables_.types[part], is_written));
  }

  [[nodiscard]] Expr start_of(const Frame& frame, Expr tile, Expr range) const {
    return at(frame.parameter(starts_), plus(times(tile, plus(frame[ranges_], 1)), range));
  }

  Choice choice_;
  Partitioned tables_;
  std::vector<int> records_;
  int starts_ = -1;
  Number ranges_;
};

class SplitTiles final : public PartitionRoutine {
 public:
  using PartitionRoutine::PartitionRoutine;

  [[nodiscard]] std::string_view name() const override { return "partition"; }

  void bind(Bindings& bindings) override {
    bind_tiles(bindings, true);
    bind_records(bindings, true);
    window_ = bindings.divisor(choice_.allotments.front().window);
    // There is a counter for each item. A range has several, so that few lanes meet at one.
    const auto counters = static_cast<unsigned>(choice_.group_size / (choice_.passes + 1));
    counter_shift_ = bindings.variable(std::bit_width(std::min(counters, 32U)) - 1);
  }

  void record(const Frame& frame) const override {
    const Expr item = frame.query(Op::LocalId);
    const Expr tile = frame.query(Op::GroupId);
    const Expr shift = frame[counter_shift_];
    const Expr own_counter = item & ((frame.index(1) << shift) - 1);
    const Expr counters = lang::allocate(ir::Space::Local, int32, choice_.group_size, "counters");
    store(at(counters, item), lang::constant(int32, 0));
    const std::vector<Entry> entries = entries_of(frame, inputs_of(frame, tile)).front();
    lang::barrier();

    // Dropped inputs go to one more range, so that every place in the tile is written.
    Exprs tickets;
    std::vector<Exprs> records;
    for (const Entry& entry : entries) {
      const auto [range, bin] = frame.divide(entry.bin, window_);
      const Expr counter =
          cast(int32, (select(entry.valid, range, frame[ranges_]) << shift) | own_counter);
      const Expr rank = atomic(ir::Combine::Add, at(counters, counter), lang::constant(int32, 1));
      tickets.push_back((counter << 16) | rank);
      records.emplace_back(entry.values).insert(records.back().begin(), cast(uint16, bin));
    }
    lang::barrier();
    const Expr start = sum_across_group(frame, load(int32, at(counters, item))).before;
    store(at(counters, item), start);
    lang::if_((own_counter == 0) & ((item >> shift) <= frame[ranges_]),
              [&] { store(start_of(frame, tile, item >> shift), start); });
    lang::barrier();

    Exprs sorted;
    for (const DType type : tables_.types)
      sorted.push_back(lang::allocate(ir::Space::Local, type, choice_.tile, "sorted"));
    for (std::size_t k = 0; k < entries.size(); ++k) {
      const Expr place = load(int32, at(counters, tickets[k] >> 16)) + (tickets[k] & 0xffff);
      for (std::size_t part = 0; part < sorted.size(); ++part)
        store(advance(sorted[part], place, tables_.types[part]), records[k][part]);
    }
    lang::barrier();
    for (std::size_t part = 0; part < sorted.size(); ++part) write_back(frame, part, sorted[part]);
  }

 private:
  [[nodiscard]] Batch inputs_of(const Frame& frame, Expr tile) const {
    const Structure& structure = frame.structure();
    const Box& box = frame.instance().kept;
    const Expr first =
        plus(times(tile, choice_.tile), times(frame.query(Op::LocalId), structure.width));
    Batch batch{.width = structure.width};
    for (int offset = 0; offset < choice_.tile; offset += structure.group_size * structure.width) {
      const Expr position = plus(first, offset);
      batch.points.push_back(
          {.kept = frame.place(box, position), .valid = position < frame[box.count]});
    }
    return batch;
  }

  void write_back(const Frame& frame, std::size_t part, Expr sorted) const {
    const DType type = tables_.types[part];
    const int bytes = choice_.tile * itemsize(type);
    const int words = std::min(frame.instance().access_bytes, bytes) / 4;
    const Expr home = advance(frame.parameter(records_[part]),
                              times(frame.query(Op::GroupId), choice_.tile), type);
    for (int first = 0; first < bytes / 4; first += words * choice_.group_size) {
      const Expr word = plus(times(frame.query(Op::LocalId), words), first);
      lang::if_(word < bytes / 4, [&] {
        store(at(home, word), load(ir::Type(uint32, words), at(sorted, word), 4 * words),
              4 * words);
      });
    }
  }

  Divisor window_;
  Number counter_shift_;
};

class AssignGroups final : public PartitionRoutine {
 public:
  using PartitionRoutine::PartitionRoutine;

  [[nodiscard]] std::string_view name() const override { return "partition_assign"; }

  void bind(Bindings& bindings) override {
    bind_tiles(bindings, false);
    first_groups_ = bindings.pointer(tables_.first_groups, int32, true);
    range_of_group_ = bindings.pointer(tables_.ranges, int32, true);
    tiles_ = bindings.variable(tables_.tiles);
    spacing_ = bindings.variable(std::max<std::int64_t>(1, tables_.tiles / samples));
    spare_groups_ = bindings.variable(choice_.splits - choice_.passes);
  }

  void record(const Frame& frame) const override {
    const Expr range = frame.query(Op::LocalId);
    const Expr exists = range < frame[ranges_];
    // Visiting a tile costs about as much as a subgroup's worth of inputs.
    Expr weight = lang::constant(int32, samples * frame.structure().subgroup_size);
    for (int sample = 0; sample < samples; ++sample) {
      const Expr tile = min(times(frame[spacing_], sample), frame[tiles_] - 1);
      const Expr start = start_of(frame, tile, select(exists, range, 0));
      weight = weight + load(int32, at(start, frame.index(1))) - load(int32, start);
    }
    weight = select(exists, weight, 0);
    const Sums prefix = sum_across_group(frame, weight);
    const Expr spare = cast(int32, frame[spare_groups_]);
    const auto spare_before = [&](Expr inputs) {
      return (inputs * spare + prefix.total / 2) / prefix.total;
    };
    const Expr number = cast(int32, range);
    const Expr first = number + spare_before(prefix.before);
    lang::if_(range <= frame[ranges_],
              [&] { store(at(frame.parameter(first_groups_), range), first); });
    lang::if_(exists, [&] {
      lang::for_(first, number + 1 + spare_before(prefix.before + weight), 1,
                 [&](Expr group) { store(at(frame.parameter(range_of_group_), group), number); });
    });
  }

 private:
  static constexpr int samples = 32;

  int first_groups_ = -1;
  int range_of_group_ = -1;
  Number tiles_;
  Number spacing_;
  Number spare_groups_;
};

class GatherRanges final : public PartitionRoutine {
 public:
  GatherRanges(Choice choice, Partitioned tables, Table partials)
      : PartitionRoutine(std::move(choice), std::move(tables)), partials_(std::move(partials)) {}

  [[nodiscard]] std::string_view name() const override { return "partition_gather"; }

  void bind(Bindings& bindings) override {
    const Allotment& own = choice_.allotments.front();
    bind_tiles(bindings, false);
    bind_records(bindings, false);
    copies_.bind(bindings, own, true);
    partials_.bind(bindings, own.format, true);
    first_groups_ = bindings.pointer(tables_.first_groups, int32, false);
    range_of_group_ = bindings.pointer(tables_.ranges, int32, false);
    tiles_ = bindings.variable(tables_.tiles);
    window_ = bindings.variable(own.window);
  }

  /// The subgroups of a range's groups take its tiles in turn, which balances sorted keys too.
  void record(const Frame& frame) const override {
    const int lanes = frame.structure().subgroup_size;
    const int subgroups = choice_.group_size / lanes;
    const Expr group = frame.query(Op::GroupId);
    const Expr lane = frame.query(Op::LaneId);
    const Expr range = read(frame, frame.parameter(range_of_group_), group);
    const Expr first_group = read(frame, frame.parameter(first_groups_), range);
    const Expr groups = read(frame, frame.parameter(first_groups_), range + 1) - first_group;
    const Expr first_tile = frame.query(Op::SubgroupId) * groups + group - first_group;
    const Expr stride = groups * subgroups;

    const Range first_run = run_in(frame, first_tile, range);
    const Expr sampled = first_run.begin + lane * max(1, (first_run.end - first_run.begin) / lanes);
    const Expr has_sample = sampled < first_run.end;
    const Expr sample = cast(lane.type(), record_at(frame, select(has_sample, sampled, 0)).front());
    const Allotment& own = choice_.allotments.front();
    const LocalWindow window(frame, own, copies_, frame[window_], select(has_sample, sample, -1));
    lang::barrier();

    const lang::Var begin(first_run.begin);
    const lang::Var end(first_run.end);
    lang::for_(first_tile, frame[tiles_], stride, [&](Expr tile) {
      const Range run{begin.get(), end.get()};
      // Asked for now, so that it has arrived by the next turn.
      const Range next = run_in(frame, tile + stride, range);
      take(frame, window, run);
      begin.set(next.begin);
      end.set(next.end);
    });
    window.finish(Bins(own.format, frame, partials_), times(group, frame[window_]));
  }

 private:
  /// Among all the records. It is empty past the last tile.
  [[nodiscard]] Range run_in(const Frame& frame, Expr tile, Expr range) const {
    const Expr known = min(tile, frame[tiles_] - 1);
    const Expr start = start_of(frame, known, range);
    const Expr begin = times(known, choice_.tile) + read(frame, start, frame.index(0));
    const Expr end = times(known, choice_.tile) + read(frame, start, frame.index(1));
    return {begin, select(tile == known, end, begin)};
  }

  [[nodiscard]] Exprs record_at(const Frame& frame, Expr position) const {
    Exprs parts;
    for (std::size_t part = 0; part < records_.size(); ++part) {
      const DType type = tables_.types[part];
      parts.push_back(load(type, advance(frame.parameter(records_[part]), position, type)));
    }
    return parts;
  }

  void take(const Frame& frame, const LocalWindow& window, const Range& run) const {
    // Long steps keep memory busy, and short ones waste little at the end of a run.
    const int lanes = frame.structure().subgroup_size;
    constexpr int many = 8;
    const Expr middle =
        min(run.end, run.begin + ((run.end - run.begin + 2 * lanes) & (-many * lanes)));
    take(frame, window, {run.begin, middle}, many);
    take(frame, window, {middle, run.end}, 3);
  }

  void take(const Frame& frame, const LocalWindow& window, const Range& run, int in_flight) const {
    const int lanes = frame.structure().subgroup_size;
    lang::for_(run.begin, run.end, in_flight * lanes, [&](Expr first) {
      const Expr own = plus(first, frame.query(Op::LaneId));
      std::vector<Entry> entries;
      for (int k = 0; k < in_flight; ++k) {
        const Expr position = plus(own, k * lanes);
        const Exprs record = record_at(frame, min(position, run.end - 1));
        entries.push_back({cast(own.type(), record.front()), position < run.end,
                           Exprs(record.begin() + 1, record.end())});
      }
      window.update(entries);
    });
  }

  Table partials_;
  BoundCopies copies_;
  int first_groups_ = -1;
  int range_of_group_ = -1;
  Number tiles_;
  Number window_;
};

}  // namespace

RoutineRef split_tiles(Choice choice, Partitioned tables) {
  return std::make_shared<SplitTiles>(std::move(choice), std::move(tables));
}

RoutineRef assign_groups(Choice choice, Partitioned tables) {
  return std::make_shared<AssignGroups>(std::move(choice), std::move(tables));
}

RoutineRef gather_ranges(Choice choice, Partitioned tables, Table partials) {
  return std::make_shared<GatherRanges>(std::move(choice), std::move(tables), std::move(partials));
}

}  // namespace lanefuse::templates::histogram
