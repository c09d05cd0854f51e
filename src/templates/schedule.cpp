#include "templates/schedule.hpp"

#include <algorithm>
#include <optional>

#include "support/integers.hpp"
#include "templates/access.hpp"

namespace lanefuse::templates {

namespace {

/// Instructions that the copies of a body may add up to; compile time grows with them.
constexpr int code_budget = 640;
constexpr std::int64_t max_partial_bytes = 4 << 20;
constexpr std::int64_t local_memory_budget = 40 << 10;

/// What the schedules for both kinds of device share.
class Scheduler {
 protected:
  Scheduler(const FusedKernel& kernel, const Arrangement& arrangement,
            const backend::Traits& traits, Splitting splitting)
      : kernel_(kernel),
        arrangement_(arrangement),
        traits_(traits),
        splitting_(splitting),
        kept_(kernel.positions(false)),
        reduced_(kernel.positions(true)),
        inner_(kernel.dimensions[arrangement.inner].extent) {
    structure().simd_cores = traits.simd_cores;
    structure().subgroup_size = traits.subgroup_size;
    structure().wide_indices = needs_wide_indices(kernel);
    int body_size = 1;
    for (const Step& step : kernel.main) body_size += step.instructions();
    for (const Reduction& reduction : kernel.reductions) {
      body_size += reduction.reducer->append->size;
    }
    max_copies_ = floor_power_of_two(code_budget / body_size);
    for (const DType type : kernel.total_types()) total_bytes_ += itemsize(type);
  }

  Structure& structure() { return schedule_.structure; }
  Sizes& sizes() { return schedule_.sizes; }

  [[nodiscard]] int walked_rank() const {
    const int kept_rank = arrangement_.kept_rank;
    return arrangement_.inner_is_reduced() ? kernel_.rank() - kept_rank : kept_rank;
  }

  /// Stages as many transposed loads as fit, in tiles no smaller than a subgroup.
  bool try_tiling(int largest_tile, std::int64_t budget) {
    if (arrangement_.transposed.empty()) return false;
    const std::int64_t shortest =
        std::min(inner_, kernel_.dimensions[arrangement_.inner - 1].extent);
    int tile = largest_tile;
    const auto bytes = [&](int step) {
      return tile * (tile + 4) * itemsize(kernel_.main[step].type);
    };
    const auto all_bytes = [&] {
      std::int64_t sum = 0;
      for (const int step : arrangement_.transposed) sum += bytes(step);
      return sum;
    };
    while (tile > traits_.subgroup_size && (all_bytes() > budget || tile >= 2 * shortest))
      tile /= 2;
    for (const int step : arrangement_.transposed) {
      budget -= bytes(step);
      if (budget >= 0) schedule_.staged_loads.push_back(step);
    }
    if (schedule_.staged_loads.empty()) return false;
    structure().walk = Walk::Tiled;
    structure().tile = tile;
    return true;
  }

  [[nodiscard]] bool is_tiled() const { return schedule_.structure.walk == Walk::Tiled; }

  /// Positions of the walk, which a tiled one counts in tiles.
  [[nodiscard]] std::int64_t walk_length() const {
    if (is_tiled()) return tile_count(kernel_, arrangement_, schedule_.structure.tile);
    return arrangement_.inner_is_reduced() ? reduced_ : kept_;
  }

  /// Cuts `length` reduced positions into about `wanted` chunks of whole `step`s.
  void split(std::int64_t length, std::int64_t step, std::int64_t wanted) {
    const std::int64_t most =
        splitting_ == Splitting::Allowed ? max_partial_bytes / (kept_ * total_bytes_) : 1;
    const std::int64_t splits = std::max<std::int64_t>(1, std::min(wanted, most));
    sizes().chunk = round_up(ceil_div(length, splits), step);
    sizes().splits = ceil_div(length, sizes().chunk);
  }

  const FusedKernel& kernel_;
  const Arrangement& arrangement_;
  const backend::Traits& traits_;
  Splitting splitting_;
  std::int64_t kept_;
  std::int64_t reduced_;
  std::int64_t inner_;
  int max_copies_ = 1;
  int total_bytes_ = 0;
  Schedule schedule_;
};

/// A group is one subgroup, and owns a run of memory long enough to repay handing it to a core.
class SimdScheduler : Scheduler {
 public:
  SimdScheduler(const FusedKernel& kernel, const Arrangement& arrangement,
                const backend::Traits& traits, Splitting splitting)
      : Scheduler(kernel, arrangement, traits, splitting), lanes_(traits.subgroup_size) {}

  Schedule choose() {
    structure().group_size = lanes_;
    // Besides the unrolled loop, there is one more copy for the ends of lines.
    structure().unroll = std::clamp(max_copies_ / 2, 1, 4);
    structure().walk = walk_for(walked_rank(), inner_);
    const bool narrow = 2 * inner_ < lanes_;
    if (kernel_.reductions.empty()) {
      cell();
    } else if (arrangement_.inner_is_reduced()) {
      const bool many_short_rows = 2 * reduced_ < lanes_ && lanes_ <= kept_;
      many_short_rows ? items() : rows();
    } else {
      reduced_ <= (narrow ? 64 : 8) ? items() : columns();
    }
    return schedule_;
  }

 private:
  static constexpr std::int64_t group_positions = 16384;
  static constexpr int max_tile = 128;
  static constexpr std::int64_t tile_budget = 160 << 10;

  /// Short lines would leave most lanes idle, so lanes cross from line to line instead.
  [[nodiscard]] Walk walk_for(int rank, std::int64_t inner) const {
    return rank > 1 && 2 * inner >= lanes_ ? Walk::Segmented : Walk::Flat;
  }

  bool try_simd_tiling() {
    return traits_.has_fast_local_memory &&
           try_tiling(max_tile, std::min(tile_budget, traits_.local_memory_bytes));
  }

  [[nodiscard]] std::int64_t group_share() const {
    const int tile = schedule_.structure.tile;
    return is_tiled() ? ceil_div(group_positions, tile * tile) : group_positions;
  }

  void cell() {
    structure().kind = Template::Cell;
    try_simd_tiling();
    sizes().chunk = group_share();
    sizes().groups = ceil_div(walk_length(), sizes().chunk);
  }

  void items() {
    structure().kind = Template::Items;
    structure().unroll = 1;
    const int kept_rank = arrangement_.kept_rank;
    structure().walk = walk_for(kept_rank, kernel_.dimensions[kept_rank - 1].extent);
    sizes().chunk = round_up(ceil_div(group_positions, reduced_), lanes_);
    sizes().groups = ceil_div(kept_, sizes().chunk);
  }

  void rows() {
    structure().kind = Template::Rows;
    if (kernel_.is_ordered()) structure().unroll = 1;
    try_simd_tiling();
    const std::int64_t length = walk_length();
    const std::int64_t step = is_tiled() ? 1 : lanes_ * structure().unroll;
    split(length, step, ceil_div(length, std::min(group_share(), max_serial_steps * step)));
    sizes().team_size = lanes_;
    sizes().rows_per_group = ceil_div(group_share(), std::min(length, sizes().chunk));
    if (2 * sizes().rows_per_group > lanes_) {
      sizes().rows_per_group = round_up(sizes().rows_per_group, lanes_);
    }
    sizes().groups = ceil_div(kept_ * sizes().splits, sizes().rows_per_group);
  }

  void columns() {
    constexpr std::int64_t totals_budget = 16 << 10;
    structure().kind = Template::Columns;
    structure().walk = arrangement_.kept_rank > 1 ? Walk::Segmented : Walk::Flat;
    structure().block_capacity = std::max(lanes_, floor_power_of_two(totals_budget / total_bytes_));
    sizes().block = std::min<std::int64_t>(inner_, structure().block_capacity);
    const std::int64_t blocks = ceil_div(kept_, sizes().block);
    const std::int64_t for_accuracy = ceil_div(reduced_, max_serial_steps * structure().unroll);
    const std::int64_t for_cores = std::min(ceil_div(4 * traits_.compute_units, blocks),
                                            reduced_ * sizes().block / (4 * group_positions));
    split(reduced_, structure().unroll, std::max(for_accuracy, for_cores));
    sizes().groups = blocks * sizes().splits;
  }

  int lanes_;
};

/// Many groups are resident at once, and each item keeps a few wide accesses in flight.
class ResidentScheduler : Scheduler {
 public:
  ResidentScheduler(const FusedKernel& kernel, const Arrangement& arrangement,
                    const backend::Traits& traits, Splitting splitting)
      : Scheduler(kernel, arrangement, traits, splitting),
        resident_(std::int64_t{traits.compute_units} * traits.resident_items) {}

  Schedule choose() {
    structure().group_size = traits_.preferred_group_size;
    if (kernel_.reductions.empty()) {
      cell();
    } else if (arrangement_.inner_is_reduced()) {
      rows();
    } else {
      columns();
    }
    return schedule_;
  }

 private:
  static constexpr int max_tile = 64;
  /// Fewer steps than this do not repay a team's final reduction.
  static constexpr std::int64_t min_steps = 4;

  [[nodiscard]] std::int64_t local_budget() const {
    return std::min(local_memory_budget, traits_.local_memory_bytes);
  }

  void choose_accesses(bool has_remainder, int bytes_in_flight, int max_width = 16) {
    constexpr int max_unroll = 8;
    const int width =
        vector_width(kernel_, arrangement_.inner, traits_.access_bytes, has_remainder);
    structure().width = std::min({width, max_copies_, max_width});
    const int bytes = std::max(streamed_bytes(kernel_), 1) * structure().width;
    const int most = std::min(max_unroll, max_copies_ / structure().width);
    structure().unroll = std::min(most, floor_power_of_two(bytes_in_flight / bytes));
  }

  void choose_walk(int bytes_in_flight) {
    const bool tiled = try_tiling(max_tile, local_budget());
    choose_accesses(walked_rank() == 1, tiled ? 2 * bytes_in_flight : bytes_in_flight,
                    tiled ? 4 : 16);
    if (!tiled) return;
    const int across = arrangement_.inner - 1;
    const int tile = structure().tile;
    const std::vector<bool> varies = varies_along(kernel_.main, across);
    const bool whole = std::ranges::all_of(schedule_.staged_loads, [&](int step) {
      return is_aligned_run(kernel_.main[step], across, 4, traits_.access_bytes, varies);
    });
    if (whole && kernel_.dimensions[across].extent % 4 == 0) structure().stage_width = 4;
    // Fewer elements for each item make for less code, and measure faster too.
    structure().group_size = std::min(
        {2 * structure().group_size, tile * tile / 4, floor_power_of_two(traits_.max_group_size)});
    const int runs = tile * tile / (structure().group_size * structure().width);
    structure().unroll = std::min(structure().unroll, runs);
  }

  /// What one pass of a team's loop covers.
  std::int64_t step_of(std::int64_t team_size) {
    return is_tiled() ? 1 : team_size * structure().width * structure().unroll;
  }

  /// Enough splits to fill the device several times over, and to keep serial sums short.
  void split_among(std::int64_t items, std::int64_t length, std::int64_t step, int waves) {
    const std::int64_t steps = ceil_div(length, step);
    const std::int64_t for_device = std::min(waves * resident_ / items, steps / min_steps);
    split(length, step, std::max(for_device, ceil_div(steps, max_serial_steps)));
  }

  void cell() {
    structure().kind = Template::Cell;
    choose_walk(32);
    sizes().chunk = step_of(structure().group_size);
    sizes().groups = ceil_div(walk_length(), sizes().chunk);
  }

  void rows() {
    structure().kind = Template::Rows;
    choose_walk(64);
    const int subgroup = traits_.subgroup_size;
    const int group = structure().group_size;
    const std::int64_t items_wanted = ceil_div(reduced_, step_of(1));
    const bool starved = kept_ * subgroup < resident_ && items_wanted > 2 * subgroup;
    if (kernel_.is_ordered()) {
      // Its walk shuffles, which all of a subgroup must reach together.
      sizes().team_size = items_wanted <= min_steps ? 1 : subgroup;
    } else if (is_tiled() || kept_ == 1 || starved || items_wanted >= min_steps * group) {
      structure().group_team = true;
      sizes().team_size = group;
    } else {
      sizes().team_size = std::min(subgroup, floor_power_of_two(2 * items_wanted - 1));
    }
    const std::int64_t team = sizes().team_size;
    split_among(kept_ * team, walk_length(), step_of(team), 16);
    sizes().groups = ceil_div(kept_ * sizes().splits * team, group);
  }

  void columns() {
    structure().kind = Template::Columns;
    int& group = structure().group_size;
    group = std::min(group, floor_power_of_two(local_budget() / total_bytes_));
    choose_accesses(false, 128, floor_power_of_two(local_budget() / (group * total_bytes_)));
    const int width = structure().width;
    const int unroll = structure().unroll;
    structure().block_capacity = group * width;
    // Deep, narrow blocks leave fewer partial totals; a quarter group is still a long run of
    // memory.
    const std::int64_t runs = inner_ / width;
    const std::int64_t usual = ceil_div(runs, ceil_div(runs, std::max(1, group / 4)));
    const std::int64_t across = across_without_splits(usual).value_or(usual);
    const std::int64_t depth = std::min(group / across, ceil_div(reduced_, 2 * unroll));
    sizes().depth = depth;
    sizes().block = (depth == group / across ? across : group / depth) * width;
    const std::int64_t blocks = ceil_div(kept_, sizes().block);
    split_among(blocks * group, reduced_, depth * unroll, 2);
    sizes().groups = blocks * sizes().splits;
    structure().long_layers = sizes().chunk >= min_steps * depth * unroll && sizes().splits > 1;
  }

  /// A small array is done sooner by narrow blocks that take all of its rows than by two launches.
  [[nodiscard]] std::optional<std::int64_t> across_without_splits(std::int64_t across) const {
    constexpr int least_block = 8;
    const Structure& chosen = schedule_.structure;
    const auto steps = [&] {
      return ceil_div(reduced_, chosen.group_size / across * chosen.unroll);
    };
    while (steps() > 1 && across > 1 && across * chosen.width > least_block &&
           ceil_div(kept_, across * chosen.width) < traits_.compute_units) {
      across = floor_power_of_two(across - 1);
    }
    return steps() < 2 * min_steps ? std::optional(across) : std::nullopt;
  }

  std::int64_t resident_;
};

}  // namespace

Schedule choose_schedule(const FusedKernel& kernel, const Arrangement& arrangement,
                         const backend::Traits& traits, Splitting splitting) {
  if (traits.simd_cores) return SimdScheduler(kernel, arrangement, traits, splitting).choose();
  return ResidentScheduler(kernel, arrangement, traits, splitting).choose();
}

std::int64_t tile_count(const FusedKernel& kernel, const Arrangement& arrangement, int tile) {
  const std::int64_t columns = kernel.dimensions[arrangement.inner].extent;
  const std::int64_t rows = kernel.dimensions[arrangement.inner - 1].extent;
  const std::int64_t planes = kernel.positions(arrangement.inner_is_reduced()) / (rows * columns);
  return planes * ceil_div(rows, tile) * ceil_div(columns, tile);
}

}  // namespace lanefuse::templates
