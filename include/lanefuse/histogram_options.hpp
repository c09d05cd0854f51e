#pragma once

#include <cstdint>
#include <optional>

namespace lanefuse {

/// Where the bins are while they are filled. All give the same result, up to the rounding of
/// floats.
enum class HistogramStrategy : std::uint8_t {
  Automatic,  // whichever a cost model expects to be fastest
  Local,      // copies in each group's local memory, updated atomically
  Global,     // in the device's memory, updated atomically
  Private,    // a copy for each core or work-item, with no atomics
  Partition,  // inputs are first split by range of key, so that a range fits local memory
  Sort,       // inputs are first sorted by key
};

/// For `reduce_by_index`, and all that is composed from it.
struct HistogramOptions {
  /// How many leading axes number separate histograms. By default, those of the destination's axes
  /// that neither the keys nor the values account for.
  std::optional<int> batch_axes = {};
  /// Floats give the same bits on every run, which on a GPU is slower.
  bool deterministic = false;
  /// A hint that only about one bin in this many is used. It changes speed, never results.
  double race_factor = 1;
  /// For tests and tuning. One that the device or the sizes rule out throws.
  HistogramStrategy strategy = HistogramStrategy::Automatic;
};

}  // namespace lanefuse
