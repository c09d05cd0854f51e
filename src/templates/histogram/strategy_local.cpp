// Futhark's rule, refitted: as many copies as fit and repay their clearing, and if not even one
// fits, as many passes as it takes.

#include <algorithm>

#include "support/integers.hpp"
#include "templates/histogram/strategy_groups.hpp"

namespace lanefuse::templates::histogram {

namespace {

class LocalChooser {
 public:
  /// No bin of a copy takes more than `updates`.
  LocalChooser(const Workload& work, Strategy strategy, std::int64_t updates,
               const backend::Traits& traits)
      : work_(work),
        traits_(traits),
        is_private_(strategy == Strategy::Private),
        choice_{.strategy = strategy, .group_size = large_group(traits)},
        share_(
            std::max(work.positions / traits.compute_units, 4 * std::int64_t{choice_.group_size})) {
    for (const Histogram& histogram : work.histograms) {
      const Sharing sharing = is_private_ ? Sharing::None : Sharing::InGroup;
      const Allotment& own = choice_.allotments.emplace_back(
          Allotment{scratch_format(histogram, updates, sharing, traits)});
      segment_bytes_ += histogram.bins / work.segments * own.format.bytes_with_lock();
      bin_bytes_ += own.format.bytes_with_lock();
    }
  }

  Choice choose() {
    const int lanes = traits_.subgroup_size;
    int& group = choice_.group_size;
    // A subgroup with several passes is better than fewer lanes with one.
    while (is_private_ && group > 1 &&
           group * (group > lanes ? segment_bytes_ : bin_bytes_) > room())
      group /= 2;
    // With a copy for each lane, skew can do little harm.
    for (Allotment& own : choice_.allotments) {
      if (own.format.contends() && segment_bytes_ * lanes > room())
        own.hot_rows =
            hot_rows(work_, own, group, work_.positions / traits_.compute_units, traits_);
    }
    const std::int64_t bytes = choose_windows();
    const std::int64_t taken = make_room(bytes, is_private_ ? group : shared_copies(bytes));
    const std::int64_t resident =
        resident_groups(group, taken + traits_.local_memory_bytes - room(), traits_);
    const std::int64_t least_chunk = std::max(4 * std::int64_t{group}, bytes / bin_bytes_);
    split_sections(choice_,
                   std::min(resident / (choice_.sections * choice_.passes),
                            choice_.section_positions / least_chunk),
                   position_step);
    return std::move(choice_);
  }

 private:
  [[nodiscard]] std::int64_t room() const {
    std::int64_t bytes = traits_.local_memory_bytes;
    for (const Allotment& own : choice_.allotments)
      bytes -= overhead_bytes(own, choice_.group_size, traits_);
    return bytes;
  }

  /// Gives the bytes of one copy of them all.
  std::int64_t choose_windows() {
    // Rounding each window up may cost a bin.
    const std::int64_t for_one_copy =
        std::max<std::int64_t>(1, room() / (is_private_ ? choice_.group_size : 1) - bin_bytes_);
    const std::int64_t segment_positions = work_.positions / work_.segments;
    const std::int64_t segments = std::clamp<std::int64_t>(
        std::min(ceil_div(share_, segment_positions), for_one_copy / segment_bytes_), 1,
        work_.segments);
    choice_.sections = ceil_div(work_.segments, segments);
    choice_.section_positions = segments * segment_positions;
    choice_.passes = ceil_div(segments * segment_bytes_, for_one_copy);
    std::int64_t bytes = 0;
    for (std::size_t k = 0; k < choice_.allotments.size(); ++k) {
      Allotment& own = choice_.allotments[k];
      own.section_bins = work_.histograms[k].bins / work_.segments * segments;
      own.window = ceil_div(own.section_bins, choice_.passes);
      bytes += own.window * own.format.bytes_with_lock();
    }
    return bytes;
  }

  [[nodiscard]] int shared_copies(std::int64_t bytes) const {
    const std::int64_t inputs_per_bin =
        std::min(share_, choice_.section_positions) * bin_bytes_ / bytes;
    const std::int64_t lanes = traits_.subgroup_size;
    std::int64_t wanted = 1;
    // Copies only spare a hardware atomic some conflicts among banks. More copies of a maximum
    // would just mean more updates that change one.
    for (const Allotment& own : choice_.allotments) {
      if (own.format.contends()) wanted = std::max(wanted, inputs_per_bin / 2);
      if (own.format.update() == Update::Hardware)
        wanted = std::max(wanted, std::min(lanes, inputs_per_bin / 32));
    }
    const std::int64_t owners = choice_.group_size / (work_.line > 1 ? lanes : 1);
    return floor_power_of_two(std::min({wanted, owners, room() / bytes}));
  }

  /// Gives the bytes that it takes at most.
  std::int64_t make_room(std::int64_t bytes, int copies) {
    const std::int64_t capacity = capacity_for(bytes * copies, std::max(bytes * copies, room()));
    for (Allotment& own : choice_.allotments) {
      own.copies = copies;
      own.capacity =
          choice_.allotments.size() == 1
              ? capacity / bin_bytes_
              : std::max<std::int64_t>(own.window * copies,
                                       floor_power_of_two(own.window * capacity / bytes));
    }
    return capacity;
  }

  const Workload& work_;
  const backend::Traits& traits_;
  bool is_private_;
  Choice choice_;
  /// About the positions of one group.
  std::int64_t share_;
  /// Over all the histograms: of a segment's bins, and of one bin.
  std::int64_t segment_bytes_ = 0;
  std::int64_t bin_bytes_ = 0;
};

}  // namespace

/// A float32 sum needs wider bins only if a copy takes many updates, which is known last.
Choice in_local_memory(const Workload& work, Strategy strategy, const backend::Traits& traits) {
  Choice narrow = LocalChooser(work, strategy, 0, traits).choose();
  const std::int64_t spread = work.line > 1 ? work.line : narrow.allotments.front().copies;
  for (const Histogram& histogram : work.histograms) {
    const std::int64_t updates = std::min(histogram.inputs, narrow.chunk / spread);
    if (needs_wider_bins(histogram, updates))
      return LocalChooser(work, strategy, histogram.inputs, traits).choose();
  }
  return narrow;
}

}  // namespace lanefuse::templates::histogram
