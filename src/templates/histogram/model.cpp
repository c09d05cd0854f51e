// The cost model for histograms. Its constants are fitted to the benchmark's grid on an H100, and
// are given in the operations of `Traits::operations_per_second` so that they scale with the
// device.

#include <algorithm>
#include <bit>
#include <cmath>

#include "templates/histogram/strategy.hpp"

namespace lanefuse::templates::histogram {

namespace {

/// By Update.
using Prices = std::array<double, 5>;
constexpr Prices in_local_memory = {16, 2, 18, 32, 300};
constexpr Prices in_global_memory = {150, 350, 350, 800, 3000};
/// Seconds that one update of a bin in global memory keeps the next one waiting.
constexpr Prices global_turn = {0, 1e-8, 1e-8, 4e-8, 3e-6};

/// Ranking an input in its tile, and moving it through local memory.
constexpr double for_splitting = 42;
constexpr double for_gathering = 18;
/// Finding the inputs that a tile has for one range.
constexpr double for_each_run = 1500;
/// What an access to the last-level cache costs, as a share of one to memory.
constexpr double cached = 0.25;
constexpr double cache_line = 64;

double price(const Prices& prices, const BinFormat& format) {
  double sum = 0;
  for (const Field& field : format.fields) sum += prices.at(static_cast<std::size_t>(field.update));
  return format.is_locked() ? prices.back() : sum;
}

double local_price(const BinFormat& format) {
  return price(in_local_memory, format) + format.reducer->combine->size + format.bytes() / 2.0;
}

class Model {
 public:
  Model(const Workload& work, const Choice& choice, const backend::Traits& traits)
      : work_(work),
        choice_(choice),
        traits_(traits),
        positions_(static_cast<double>(work.positions)) {}

  [[nodiscard]] double seconds() const {
    double sum = choice_.strategy == Strategy::Partition ? partition()
                 : choice_.strategy == Strategy::Global  ? global()
                 : traits_.simd_cores                    ? on_cores()
                                                         : local();
    for (std::size_t k = 0; k < choice_.allotments.size(); ++k) sum += merge(k);
    return sum;
  }

 private:
  /// The device is busy for as long as its last wave of groups.
  [[nodiscard]] double launch(double bytes, double operations, std::int64_t groups) const {
    const double memory = bytes / traits_.bytes_per_second;
    const double arithmetic = operations / traits_.operations_per_second;
    const double waves = static_cast<double>(groups) / traits_.compute_units;
    const double idle = waves < 4 ? std::ceil(waves) / waves : 1;
    return traits_.launch_seconds +
           idle * (std::max(memory, arithmetic) + std::min(memory, arithmetic) / 4);
  }

  [[nodiscard]] double input_bytes() const { return static_cast<double>(work_.bytes); }

  [[nodiscard]] double clearing(const Allotment& own) const {
    return 8.0 * static_cast<double>(choice_.groups()) * static_cast<double>(own.window) *
           own.copies;
  }

  [[nodiscard]] double local() const {
    const auto passes = static_cast<double>(choice_.passes);
    double operations = positions_ * passes * work_.operations_each;
    for (const Allotment& own : choice_.allotments)
      operations += positions_ * passes * local_price(own.format) + clearing(own);
    // A small group with all the local memory leaves nothing to hide its latency.
    const double starved = std::max(1.0, traits_.resident_items / 2.0 / choice_.group_size);
    return starved *
           launch(input_bytes() * (1 + cached * (passes - 1)), operations, choice_.groups());
  }

  [[nodiscard]] double global() const {
    double operations = positions_ * work_.operations_each;
    double bytes = input_bytes();
    double waiting = 0;
    for (const Allotment& own : choice_.allotments) {
      const double in_use =
          std::max(1.0, static_cast<double>(own.window) / work_.binning().race_factor);
      const double together = std::min(8.0, static_cast<double>(work_.line));
      operations += positions_ * price(in_global_memory, own.format) / together;
      if (in_use * own.format.bytes() > static_cast<double>(traits_.last_level_cache_bytes) / 2)
        bytes += positions_ * 2 * cache_line / together;
      waiting += positions_ / (in_use * own.copies) * price(global_turn, own.format);
    }
    // A fill or a clearing comes first.
    return traits_.launch_seconds +
           std::max(waiting, launch(bytes, operations, 4 * std::int64_t{traits_.compute_units}));
  }

  [[nodiscard]] double partition() const {
    const Allotment& own = choice_.allotments.front();
    const double records = positions_ * bytes_of_record(work_.histograms.front());
    if (records > static_cast<double>(traits_.memory_bytes) / 4) return HUGE_VAL;
    const double tiles = std::ceil(positions_ / choice_.tile);
    const double runs = tiles * static_cast<double>(choice_.passes);
    return launch(input_bytes() + records, positions_ * (work_.operations_each + for_splitting),
                  static_cast<std::int64_t>(tiles)) +
           2 * traits_.launch_seconds +
           launch(records,
                  positions_ * (for_gathering + local_price(own.format)) + runs * for_each_run +
                      clearing(own),
                  choice_.groups());
  }

  /// A core makes one update at a time, whatever its lanes.
  [[nodiscard]] double on_cores() const {
    const double one_update =
        8.0 * traits_.subgroup_size /
        std::min<double>(traits_.subgroup_size, static_cast<double>(work_.line));
    const auto passes = static_cast<double>(choice_.passes);
    const auto updates = static_cast<double>(choice_.allotments.size());
    return launch(input_bytes() * passes,
                  positions_ * (passes * work_.operations_each + updates * one_update),
                  choice_.groups());
  }

  [[nodiscard]] double merge(std::size_t k) const {
    if (choice_.site == Site::Destination) return 0;
    const Allotment& own = choice_.allotments[k];
    const auto bins = static_cast<double>(work_.histograms[k].bins);
    const double row =
        choice_.strategy == Strategy::Partition ? static_cast<double>(own.window) : bins;
    const double partials = static_cast<double>(choice_.rows(own)) * row * own.format.bytes();
    return traits_.launch_seconds +
           (2 * partials + 2 * bins * own.format.bytes()) / traits_.bytes_per_second;
  }

  const Workload& work_;
  const Choice& choice_;
  const backend::Traits& traits_;
  double positions_;
};

}  // namespace

double modelled_seconds(const Workload& work, const Choice& choice, const backend::Traits& traits) {
  return Model(work, choice, traits).seconds();
}

double sorting_seconds(const Workload& work, const backend::Traits& traits) {
  const Histogram& histogram = work.histograms.front();
  const auto bits = static_cast<double>(std::bit_width(static_cast<std::uint64_t>(histogram.bins)));
  const double digits = std::ceil(bits / 8);
  const double keys = static_cast<double>(work.positions) / static_cast<double>(work.line);
  // Each digit moves the keys and their positions; then the values are gathered, scanned and
  // stored.
  const double bytes = keys * (40 * digits + cache_line) + 6 * static_cast<double>(work.bytes);
  const double operations = keys * digits * (traits.simd_cores ? 24.0 * traits.subgroup_size : 100);
  return (8 * digits + 8) * traits.launch_seconds + bytes / traits.bytes_per_second +
         operations / traits.operations_per_second;
}

}  // namespace lanefuse::templates::histogram
