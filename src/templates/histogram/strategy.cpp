#include "templates/histogram/strategy.hpp"

#include <algorithm>
#include <bit>

#include "support/integers.hpp"
#include "templates/histogram/hot_keys.hpp"

namespace lanefuse::templates::histogram {

namespace {

/// Every access width divides this, so a share that begins at a multiple of it is aligned.
constexpr std::int64_t position_step = 64;
/// What each array in local memory may lose to alignment.
constexpr std::int64_t padding = 64;

/// The strategies that are made for many resident groups. They also run on SIMD cores, if forced.
class Chooser {
 public:
  Chooser(const Workload& work, const backend::Traits& traits)
      : work_(work),
        traits_(traits),
        lanes_(traits.subgroup_size),
        large_group_(floor_power_of_two(
            std::min(traits.max_group_size, 4 * traits.preferred_group_size))) {}

  /// A float32 sum needs wider bins only if a copy takes many updates, which is known last.
  [[nodiscard]] Choice in_local_memory(Strategy strategy) const {
    Choice narrow = in_local_memory(strategy, 0);
    for (std::size_t k = 0; k < work_.histograms.size(); ++k) {
      const Histogram& histogram = work_.histograms[k];
      const std::int64_t updates =
          std::min(histogram.inputs,
                   narrow.chunk / (work_.line > 1 ? work_.line : narrow.allotments[k].copies));
      if (needs_wider_bins(histogram, updates)) return in_local_memory(strategy, updates);
    }
    return narrow;
  }

  [[nodiscard]] std::optional<Choice> global(Site site) const {
    const bool is_unique = work_.binning().has_unique_keys;
    Choice choice{.strategy = Strategy::Global, .site = site, .section_positions = work_.positions};
    // Large groups see a large sample.
    const bool is_long = work_.positions >= 8 * std::int64_t{large_group_} * traits_.compute_units;
    choice.group_size = is_long && !is_unique ? large_group_ : std::max(large_group_ / 4, lanes_);
    const std::int64_t resident = groups_per_unit(choice.group_size, 0) * traits_.compute_units;
    const std::int64_t groups = ceil_div(work_.positions, (is_unique ? 16 : 4) * choice.group_size);
    split_sections(choice, is_unique ? groups : std::min(resident, groups), position_step);
    for (const Histogram& histogram : work_.histograms) {
      const Sharing sharing = is_unique ? Sharing::None : Sharing::Atomic;
      Allotment own{site == Site::Destination
                        ? destination_format(histogram, sharing, traits_)
                        : scratch_format(histogram, histogram.inputs, sharing, traits_),
                    histogram.bins, histogram.bins};
      if (own.format.is_locked() && !(traits_.has_device_fences && traits_.has_forward_progress))
        return std::nullopt;
      if (site == Site::SharedRows) own.copies = shared_rows(histogram, own.format, choice.splits);
      if (!is_unique) own.hot_rows = hot_rows(own, choice.group_size, choice.chunk);
      choice.allotments.push_back(std::move(own));
    }
    return choice;
  }

  [[nodiscard]] std::optional<Choice> partition() const {
    if (work_.histograms.size() > 1) return std::nullopt;
    const Histogram& histogram = work_.histograms.front();
    Choice choice{.strategy = Strategy::Partition, .group_size = large_group_};
    Allotment own{scratch_format(histogram, histogram.inputs, Sharing::Atomic, traits_),
                  histogram.bins, 1};
    own.hot_rows = hot_rows(own, large_group_, work_.positions);
    const std::int64_t room =
        traits_.local_memory_bytes / 1 - overhead_bytes(own, large_group_);
    // Within a range, a bin is numbered with 16 bits.
    const std::int64_t fit = std::min<std::int64_t>(1 << 16, room / own.format.bytes_with_lock());
    if (fit < 1) return std::nullopt;

    // Ranges that divide the device evenly leave no compute unit idle.
    const std::int64_t units = traits_.compute_units * 1;
    const std::int64_t least = ceil_div(histogram.bins, fit);
    const std::int64_t even = least <= units ? units / (units / least) : least;
    own.window = ceil_div(histogram.bins, std::max<std::int64_t>(even, 1));
    own.capacity = capacity_for(own.window, fit);
    choice.passes = ceil_div(histogram.bins, own.window);

    int record_bytes = 2;
    for (const DType type : histogram.reducer->types)
      record_bytes += histogram.binning.counts ? 0 : itemsize(type);
    choice.tile_group_size = choice.passes < large_group_ / 2
                                 ? std::max(large_group_ / 2, lanes_)
                                 : large_group_;
    const std::int64_t for_tile = traits_.local_memory_bytes / 2 - 8 * choice.tile_group_size -
                                  padding * (4 + std::ssize(histogram.reducer->types));
    const std::int64_t each = std::min<std::int64_t>(
        16, for_tile / (choice.tile_group_size * record_bytes));
    if (choice.passes >= choice.tile_group_size || each < 1) return std::nullopt;
    choice.tile = choice.tile_group_size * floor_power_of_two(each);
    const std::int64_t tiles = ceil_div(work_.positions, choice.tile);
    choice.splits =
        std::max(choice.passes, std::min(units * 1, choice.passes * tiles));
    choice.allotments = {std::move(own)};
    return choice;
  }

 private:
  [[nodiscard]] std::int64_t groups_per_unit(int group_size, std::int64_t bytes) const {
    // A group's local memory comes with some of the driver's own.
    const std::int64_t by_memory = traits_.local_memory_bytes / (bytes + 1024);
    const std::int64_t by_items = traits_.resident_items / group_size / 2;
    return std::max<std::int64_t>(1, std::min(by_memory, by_items));
  }

  [[nodiscard]] int hot_rows(const Allotment& own, int group_size, std::int64_t chunk) const {
    constexpr std::int64_t most = 64;
    const std::int64_t share = traits_.local_memory_bytes / 16 / std::ssize(work_.histograms);
    const std::int64_t rows = std::min(most, share / (lanes_ * own.format.bytes_with_lock()));
    const bool pays = chunk >= 4 * std::int64_t{group_size} && work_.line == 1 && 1;
    const bool fits = HotKeys::table_bytes(group_size) <= 2 * share && own.window < 1 << 30;
    return pays && fits ? static_cast<int>(rows) : 0;
  }

  [[nodiscard]] std::int64_t overhead_bytes(const Allotment& own, int group_size) const {
    const std::int64_t arrays = padding * (std::ssize(own.format.fields) + 1);
    if (own.hot_rows == 0) return arrays;
    return arrays + HotKeys::table_bytes(group_size) +
           std::int64_t{own.hot_rows} * lanes_ * own.format.bytes_with_lock();
  }

  /// Room is compiled in, so it comes in few sizes.
  static std::int64_t capacity_for(std::int64_t needed, std::int64_t most) {
    return needed <= most / 16 ? most / 16 : needed <= most / 3 ? most / 3 : most;
  }

  /// Enough that few items meet at one bin, while all stay in the cache and cost little to merge.
  [[nodiscard]] int shared_rows(const Histogram& histogram, const BinFormat& format,
                                std::int64_t groups) const {
    const std::int64_t items = std::int64_t{traits_.compute_units} * traits_.resident_items;
    const auto in_use = static_cast<std::int64_t>(
        std::max(1.0, static_cast<double>(histogram.bins) / histogram.binning.race_factor));
    const std::int64_t wanted = format.update() == Update::Hardware ? items / 4 : 4 * items;
    const std::int64_t in_cache = traits_.last_level_cache_bytes / 2 / (in_use * format.bytes());
    return floor_power_of_two(std::min(
        {ceil_div(wanted, in_use), in_cache, groups, work_.positions / (4 * histogram.bins)}));
  }

  [[nodiscard]] Choice in_local_memory(Strategy strategy, std::int64_t updates) const {
    const bool is_private = strategy == Strategy::Private;
    Choice choice{.strategy = strategy, .group_size = large_group_};
    std::int64_t segment_bytes = 0;
    std::int64_t bin_bytes = 0;
    for (const Histogram& histogram : work_.histograms) {
      const Allotment& own = choice.allotments.emplace_back(Allotment{scratch_format(
          histogram, updates, is_private ? Sharing::None : Sharing::Atomic, traits_)});
      segment_bytes += histogram.bins / work_.segments * own.format.bytes_with_lock();
      bin_bytes += own.format.bytes_with_lock();
    }
    const auto room_left = [&] {
      std::int64_t room = traits_.local_memory_bytes;
      for (const Allotment& own : choice.allotments) room -= overhead_bytes(own, choice.group_size);
      return room;
    };
    while (is_private && choice.group_size > 1 &&
           choice.group_size * (choice.group_size > lanes_ ? segment_bytes : bin_bytes) >
               room_left())
      choice.group_size /= 2;
    const int least_copies = is_private ? choice.group_size : 1;

    // With a copy for each lane, skew can do little harm.
    const std::int64_t units = traits_.compute_units;
    const std::int64_t share = std::max(work_.positions / units, 4 * std::int64_t{large_group_});
    for (Allotment& own : choice.allotments) {
      const bool retries = own.format.update() > Update::Hardware ||
                           std::ranges::any_of(own.format.reducer->types, is_floating);
      if (!is_private && retries && segment_bytes * lanes_ > room_left())
        own.hot_rows = hot_rows(own, choice.group_size, share - 1);
    }
    // Rounding each window up may cost a bin.
    const std::int64_t room = room_left() / least_copies;
    const std::int64_t segment_positions = work_.positions / work_.segments;
    const std::int64_t segments = std::clamp<std::int64_t>(
        std::min(ceil_div(share, segment_positions), room / segment_bytes), 1, work_.segments);
    choice.sections = ceil_div(work_.segments, segments);
    choice.section_positions = segments * segment_positions;
    choice.passes = ceil_div(segments * segment_bytes, std::max<std::int64_t>(1, room - bin_bytes));

    std::int64_t bytes = 0;
    for (std::size_t k = 0; k < choice.allotments.size(); ++k) {
      Allotment& own = choice.allotments[k];
      own.section_bins = work_.histograms[k].bins / work_.segments * segments;
      own.window = ceil_div(own.section_bins, choice.passes);
      bytes += own.window * own.format.bytes_with_lock();
    }
    // Clearing and folding the copies must cost less than the updates.
    const std::int64_t affordable =
        std::min(share, choice.section_positions) * bin_bytes / (2 * bytes);
    const std::int64_t useful =
        work_.line > 1 ? choice.group_size / lanes_ : choice.group_size;
    const int copies = is_private
                           ? least_copies
                           : floor_power_of_two(std::min({room / bytes, affordable, useful}));
    const std::int64_t capacity =
        capacity_for(bytes * copies, std::max(bytes * copies, room_left()));
    for (Allotment& own : choice.allotments) {
      own.copies = copies;
      own.capacity =
          choice.allotments.size() == 1
              ? capacity / bin_bytes
              : std::max(own.window * copies,
                         std::int64_t{floor_power_of_two(own.window * capacity / bytes)});
    }
    const std::int64_t resident =
        units *
        groups_per_unit(choice.group_size, capacity + traits_.local_memory_bytes - room_left());
    const std::int64_t least_chunk =
        std::max(4 * std::int64_t{choice.group_size}, bytes / bin_bytes);
    split_sections(choice,
                   std::min(resident / (choice.sections * choice.passes),
                            choice.section_positions / least_chunk),
                   position_step);
    return choice;
  }

  const Workload& work_;
  const backend::Traits& traits_;
  int lanes_;
  int large_group_;
};

}  // namespace

void split_sections(Choice& choice, std::int64_t wanted, std::int64_t step) {
  choice.chunk =
      round_up(ceil_div(choice.section_positions, std::max<std::int64_t>(1, wanted)), step);
  choice.splits = ceil_div(choice.section_positions, choice.chunk);
}

bool may_update_in_place(const Workload& work) {
  return std::ranges::none_of(work.histograms, [](const Histogram& histogram) {
    return !histogram.binning.has_unique_keys && needs_wider_bins(histogram, histogram.inputs);
  });
}

std::vector<Choice> choices(const Workload& work, const backend::Traits& traits) {
  const graph::Binning& binning = work.binning();
  const Chooser chooser(work, traits);
  const auto allows = [&](Strategy strategy) {
    const bool is_atomic = strategy != Strategy::Private;
    if (is_atomic && (binning.deterministic || traits.max_atomic_bytes < 4)) return false;
    if (binning.strategy != Strategy::Automatic) return binning.strategy == strategy;
    return !traits.simd_cores || !is_atomic;
  };
  std::vector<Choice> all;
  const auto add = [&](std::optional<Choice> choice) {
    if (!choice) return;
    choice->seconds = modelled_seconds(work, *choice, traits);
    all.push_back(std::move(*choice));
  };
  if (binning.has_unique_keys) {
    add(chooser.global(Site::Destination));
    return all;
  }
  if (allows(Strategy::Private)) {
    add(traits.simd_cores ? private_on_cores(work, traits)
                          : chooser.in_local_memory(Strategy::Private));
  }
  if (allows(Strategy::Local)) add(chooser.in_local_memory(Strategy::Local));
  if (allows(Strategy::Global)) add(chooser.global(Site::SharedRows));
  if (allows(Strategy::Global) && may_update_in_place(work)) add(chooser.global(Site::Destination));
  if (allows(Strategy::Partition)) add(chooser.partition());
  std::ranges::stable_sort(all, {}, &Choice::seconds);
  return all;
}

}  // namespace lanefuse::templates::histogram
