#include "templates/histogram/launches.hpp"

#include <algorithm>
#include <utility>

#include <fmt/ranges.h>

#include "support/fail.hpp"
#include "support/integers.hpp"
#include "templates/access.hpp"
#include "templates/cost.hpp"
#include "templates/histogram/routines.hpp"

namespace lanefuse::templates::histogram {

namespace {

/// Whether the steps' forms show the outermost dimension to number segments, and how many.
std::int64_t segments_of(const FusedKernel& kernel) {
  const std::int64_t extent = kernel.dimensions.front().extent;
  const bool are_apart = std::ranges::all_of(kernel.main, [&](const Step& step) {
    return step.kind != Step::Kind::Bin ||
           step.form.strides.front() * extent == kernel.histograms[step.source].bins;
  });
  return are_apart && kernel.rank() > 1 ? extent : 1;
}

/// Likewise, whether the innermost one leads to consecutive bins of one key.
std::int64_t line_of(const FusedKernel& kernel, const backend::Traits& traits) {
  const std::int64_t extent = kernel.dimensions.back().extent;
  const bool are_apart = std::ranges::all_of(kernel.main, [&](const Step& step) {
    return step.kind != Step::Kind::Bin ||
           (step.form.strides.back() == 1 && step.divisor >= extent);
  });
  // On SIMD cores, the masked end of a short line costs more than updating it element by element.
  const int lanes = traits.subgroup_size;
  const bool is_long =
      traits.simd_cores ? extent % lanes == 0 || extent >= 4 * lanes : 2 * extent >= lanes;
  return are_apart && is_long ? extent : 1;
}

Workload workload_of(const Instance& main, const backend::Traits& traits) {
  const FusedKernel& kernel = main.kernel;
  Workload work{kernel.histograms, kernel.positions(false), segments_of(kernel),
                line_of(kernel, traits)};
  for (const auto& [slot, moved] : traffic(main)) work.bytes += moved.read + moved.written;
  for (const Step& step : kernel.main) work.operations_each += step.instructions();
  return work;
}

std::string headline(const Workload& work, const std::vector<Choice>& all) {
  const Choice& choice = all.front();
  std::vector<std::string> tables;
  for (std::size_t k = 0; k < work.histograms.size(); ++k) {
    const Allotment& own = choice.allotments[k];
    tables.push_back(fmt::format(
        "{} bins ({}, {} {}{})", work.histograms[k].bins, own.format.description(), own.copies,
        own.copies == 1 ? "copy" : "copies", own.hot_rows > 0 ? ", hot keys sampled" : ""));
  }
  std::vector<std::string> times;
  times.reserve(all.size());
  for (const Choice& each : all) {
    times.push_back(fmt::format("{}{} {:.3g} ms", graph::name_of(each.strategy),
                                each.site == Site::Destination ? " in place" : "",
                                1e3 * each.seconds));
  }
  return fmt::format(
      "histogram over {} into {}, {} strategy, {} groups of {}, {} {}{}; modelled {}",
      work.positions, fmt::join(tables, " and "), graph::name_of(choice.strategy), choice.groups(),
      choice.group_size, choice.passes, choice.passes == 1 ? "range of bins" : "ranges of bins",
      choice.sections > 1 ? fmt::format(" in each of {} sections", choice.sections) : "",
      fmt::join(times, ", "));
}

class Launches {
 public:
  Launches(FusedKernel kernel, Outermost outermost, const backend::Traits& traits,
           Temporary temporary)
      : traits_(traits), temporary_(temporary), main_{.kernel = std::move(kernel)} {
    main_.arrangement = arrange(main_.kernel, outermost);
    histograms_ = main_.kernel.histograms;
    work_ = workload_of(main_, traits);
    work_.histograms = histograms_;
    // Against the order of memory, each element takes a sector of its own.
    if (outermost != Outermost::AsInMemory) work_.bytes *= 8;
    const std::vector<Choice> all = choices(work_, traits);
    ensure(!all.empty(), "a histogram was accepted that no strategy can do");
    choice_ = all.front();
    headline_ = headline(work_, all);

    double most = 0;
    for (std::size_t k = 0; k < histograms_.size(); ++k) {
      const Allotment& own = choice_.allotments[k];
      const auto row = static_cast<double>(is_partitioned() ? own.window : histograms_[k].bins);
      most = std::max({most, static_cast<double>(histograms_[k].bins),
                       row * static_cast<double>(choice_.rows(own))});
    }
    wide_indices_ = needs_wide_indices(main_.kernel) || most > 0x1p30 ||
                    choice_.groups() > (1 << 30) / choice_.group_size;
  }

  [[nodiscard]] double seconds() const { return choice_.seconds; }

  std::vector<Instance> take() {
    std::vector<Merge> merges;
    std::vector<Table> tables;
    for (std::size_t k = 0; k < histograms_.size(); ++k) {
      merges.push_back(prepare(histograms_[k], choice_.allotments[k]));
      tables.push_back(merges.back().partials);
    }
    if (is_partitioned()) {
      merges.front().first_groups = partition(tables.front());
    } else {
      add_main(fill(work_, choice_, tables), choice_.group_size, choice_.groups());
    }
    for (const Merge& job : merges) note_written(*launches_.back().routine, job);
    for (Merge& job : merges) {
      if (choice_.site != Site::Destination) add_merge(std::move(job));
    }
    return std::move(launches_);
  }

 private:
  [[nodiscard]] bool is_partitioned() const { return choice_.strategy == Strategy::Partition; }
  [[nodiscard]] int usual_group() const { return floor_power_of_two(traits_.preferred_group_size); }

  [[nodiscard]] static std::int64_t partial_bins(const Merge& job) { return job.rows * job.window; }

  void note_written(Routine& routine, const Merge& job) const {
    const bool in_place = choice_.site == Site::Destination;
    const std::int64_t bins = in_place ? std::min(job.bins, work_.positions) : partial_bins(job);
    for (const int slot : job.partials.slots)
      routine.traffic[slot].written = bins * job.format.bytes() / std::ssize(job.partials.slots);
  }

  Instance& add(Instance launch, RoutineRef routine, int group_size, std::int64_t groups) {
    Structure& structure = launch.schedule.structure;
    structure.wide_indices = wide_indices_;
    structure.simd_cores = traits_.simd_cores && choice_.strategy == Strategy::Private;
    structure.subgroup_size = std::min(traits_.subgroup_size, group_size);
    structure.group_size = group_size;
    launch.schedule.sizes.groups = groups;
    launch.routine = std::move(routine);
    return launches_.emplace_back(std::move(launch));
  }

  Routine& add_auxiliary(RoutineRef routine, int group_size, std::int64_t groups) {
    return *add({.is_auxiliary = true}, std::move(routine), group_size, groups).routine;
  }

  /// Launches what must come before the inputs are read.
  Merge prepare(const Histogram& histogram, const Allotment& own) {
    const bool in_place = choice_.site == Site::Destination;
    Merge job{.bins = histogram.bins,
              .types = histogram.reducer->types,
              .homes = histogram.homes,
              .format = own.format,
              .rows = choice_.rows(own),
              .window = is_partitioned() ? own.window : histogram.bins};
    for (const FusedKernel& start : histogram.starts) {
      const bool is_number = start.main.size() == 2 && start.main[0].kind == Step::Kind::Scalar;
      job.initial.push_back(is_number && !in_place ? start.main[0].source : -1);
      if (start.main.empty() || job.initial.back() >= 0) continue;
      for (Instance& launch : templates::instantiate(start, traits_, temporary_))
        launches_.emplace_back(std::move(launch)).is_auxiliary = true;
    }
    job.partials =
        in_place ? Table{histogram.homes} : Table::make(own.format, partial_bins(job), temporary_);
    const bool is_large = partial_bins(job) > traits_.last_level_cache_bytes / 32;
    if (choice_.strategy == Strategy::Local && histogram.binning.counts &&
        own.format.bytes() == 4 && is_large)
      job.partials.brief = temporary_(uint16, partial_bins(job));
    if (choice_.strategy != Strategy::Global) return job;

    Table& table = job.partials;
    if (own.format.is_locked()) {
      // More locks than items in flight, but no more to clear than there are inputs.
      const std::int64_t items = std::int64_t{traits_.compute_units} * traits_.resident_items;
      table.lock_count = floor_power_of_two(
          std::min({2 * histogram.bins * own.copies, 2 * work_.positions, 8 * items}));
      table.locks = temporary_(uint32, table.lock_count);
    }
    const std::int64_t items = std::max(partial_bins(job), table.lock_count);
    if (items > 0) {
      add_auxiliary(clear(own.format, table, partial_bins(job)), usual_group(),
                    ceil_div(items, usual_group()));
    }
    return job;
  }

  void add_main(RoutineRef routine, int group_size, std::int64_t groups) {
    routine->headline = headline_;
    routine->seconds = choice_.seconds;
    Instance& launch = add(std::move(main_), std::move(routine), group_size, groups);
    launch.schedule.sizes.chunk = choice_.chunk;
    launch.schedule.sizes.splits = choice_.splits;

    constexpr int code_budget = 1200;
    int each = work_.operations_each;
    for (const Allotment& own : choice_.allotments)
      each += own.format.update() > Update::Hardware ? 24 + own.format.reducer->combine->size : 4;
    const int most = floor_power_of_two(code_budget / each);
    const FusedKernel& kernel = launch.kernel;
    Structure& structure = launch.schedule.structure;
    if (structure.simd_cores) {
      structure.walk = work_.line > 1 && kernel.rank() > 1 ? Walk::Segmented : Walk::Flat;
      structure.unroll = std::min(most, work_.line > 1 ? 1 : 8);
      return;
    }
    // Lanes that update neighbouring bins do best to take one each.
    const bool has_remainder = kernel.rank() == 1 && !is_partitioned();
    const int width =
        work_.line > 1 && !work_.binning().has_unique_keys
            ? 1
            : vector_width(kernel, kernel.rank() - 1, traits_.access_bytes, has_remainder);
    structure.width = std::min({width, most, is_partitioned() ? choice_.tile / group_size : width});
    constexpr int bytes_in_flight = 64;
    const int runs = bytes_in_flight / (std::max(1, streamed_bytes(kernel)) * structure.width);
    structure.unroll =
        floor_power_of_two(std::min({runs, most / structure.width, 32 / structure.width, 8}));
  }

  /// Gives the slot that says which rows each range has.
  int partition(const Table& partials) {
    Partitioned tables{.types = record_types(histograms_.front()),
                       .tiles = ceil_div(work_.positions, choice_.tile)};
    for (const DType type : tables.types)
      tables.records.push_back(temporary_(type, tables.tiles * choice_.tile));
    tables.starts = temporary_(int32, tables.tiles * (choice_.passes + 1));
    tables.first_groups = temporary_(int32, choice_.passes + 1);
    tables.ranges = temporary_(int32, choice_.splits);

    const RoutineRef split = split_tiles(choice_, tables);
    add_main(split, choice_.group_size, tables.tiles);
    add_auxiliary(assign_groups(choice_, tables), choice_.group_size, 1);
    Routine& gather = add_auxiliary(gather_ranges(choice_, tables, partials), choice_.group_size,
                                    choice_.groups());
    for (std::size_t part = 0; part < tables.types.size(); ++part) {
      split->traffic[tables.records[part]].written = gather.traffic[tables.records[part]].read =
          work_.positions * itemsize(tables.types[part]);
    }
    return tables.first_groups;
  }

  void add_merge(Merge job) {
    const bool on_cores = traits_.simd_cores && choice_.strategy == Strategy::Private;
    const int group = on_cores ? traits_.subgroup_size : usual_group();
    const std::int64_t rows = is_partitioned() ? job.rows / choice_.passes : job.rows;
    const bool has_room = 2 * group * job.format.bytes_with_lock() <= traits_.local_memory_bytes;
    if (!on_cores && has_room) {
      // Layers of at least a sector each, until the device is full or each has few rows.
      const std::int64_t items = std::int64_t{traits_.compute_units} * traits_.resident_items;
      job.depth =
          floor_power_of_two(std::min<std::int64_t>({group / 8, rows / 4, items / job.bins}));
    }
    job.chunk = on_cores ? 8192 : group / job.depth;
    std::map<int, Traffic> moved;
    for (const int slot : job.partials.slots)
      moved[slot].read = partial_bins(job) * job.format.bytes() / std::ssize(job.partials.slots);
    for (std::size_t part = 0; part < job.homes.size(); ++part)
      moved[job.homes[part]].written = job.bins * itemsize(job.types[part]);
    const std::int64_t groups = ceil_div(job.bins, job.chunk);
    add_auxiliary(merge(std::move(job)), group, groups).traffic = std::move(moved);
  }

  const backend::Traits& traits_;
  Temporary temporary_;
  Instance main_;
  std::vector<Histogram> histograms_;
  Workload work_;
  Choice choice_;
  std::string headline_;
  bool wide_indices_ = false;
  std::vector<Instance> launches_;
};

}  // namespace

std::vector<Instance> instantiate(FusedKernel kernel, const backend::Traits& traits,
                                  Temporary temporary) {
  Launches in_order(kernel, Outermost::AsInMemory, traits, temporary);
  if (kernel.rank() < 2) return in_order.take();
  Launches by_segment(std::move(kernel), Outermost::SegmentsOfHistograms, traits, temporary);
  return (by_segment.seconds() < in_order.seconds() ? by_segment : in_order).take();
}

}  // namespace lanefuse::templates::histogram
