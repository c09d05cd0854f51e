#pragma once

// Chooses where a kernel's bins are while they are filled, and how its work is shared out.

#include <optional>

#include "templates/histogram/format.hpp"

namespace lanefuse::templates::histogram {

using Strategy = HistogramStrategy;

/// What the choice depends on.
struct Workload {
  /// They share their options.
  std::span<const Histogram> histograms;
  std::int64_t positions = 1;
  /// Equal runs of the positions, each of which reaches only its own equal run of the bins.
  std::int64_t segments = 1;
  /// If consecutive positions go to consecutive bins, as vector values do: how many in a line.
  std::int64_t line = 1;
  /// Of one pass over the inputs.
  std::int64_t bytes = 0;
  int operations_each = 0;

  [[nodiscard]] const graph::Binning& binning() const { return histograms.front().binning; }
};

enum class Site : std::uint8_t {
  LocalMemory,  // and from there to a row of partial bins
  OwnRow,       // a row of partial bins for each split
  SharedRows,   // a few such rows, which groups take in turn
  Destination,
};

/// What a group has of one histogram.
struct Allotment {
  BinFormat format;
  /// The bins of a section, and of those the ones that a pass takes.
  std::int64_t section_bins = 0;
  std::int64_t window = 0;
  /// A power of two in local memory.
  int copies = 1;
  /// In local memory: the room for all the copies, which is compiled in.
  std::int64_t capacity = 0;
  /// For HotKeys, if it is used.
  int hot_rows = 0;
};

/// The positions are cut into sections of whole segments, and those into splits. A group makes one
/// pass over one split.
struct Choice {
  Strategy strategy = Strategy::Local;
  Site site = Site::LocalMemory;
  int group_size = 1;
  std::int64_t section_positions = 1;
  std::int64_t sections = 1;
  std::int64_t chunk = 1;
  std::int64_t splits = 1;
  std::int64_t passes = 1;
  std::vector<Allotment> allotments;

  /// Partition: `passes` counts the ranges of keys. The inputs are split a tile at a time, and then
  /// `splits` groups share out the ranges.
  int tile = 1;

  /// Modelled.
  double seconds = 0;

  [[nodiscard]] std::int64_t groups() const {
    return strategy == Strategy::Partition ? splits : sections * splits * passes;
  }
  /// Of partial bins, for the merge.
  [[nodiscard]] std::int64_t rows(const Allotment& allotment) const {
    return site == Site::Destination ? 0 : site == Site::SharedRows ? allotment.copies : splits;
  }
};

/// Every way that the options and the device allow, the fastest first. Sorting is not among them.
std::vector<Choice> choices(const Workload& work, const backend::Traits& traits);

/// Sets `chunk` and `splits` to about `wanted` shares of a section, each of whole `step`s.
void split_sections(Choice& choice, std::int64_t wanted, std::int64_t step);
/// Whether the destination's own types are accurate enough.
bool may_update_in_place(const Workload& work);
Choice private_on_cores(const Workload& work, const backend::Traits& traits);
/// For unique keys.
Choice scatter_on_cores(const Workload& work, const backend::Traits& traits);
/// What Partition writes for each input: its bin within its range, and then its values.
std::vector<DType> record_types(const Histogram& histogram);
int bytes_of_record(const Histogram& histogram);

double modelled_seconds(const Workload& work, const Choice& choice, const backend::Traits& traits);
/// For sorting the inputs by key and reducing the runs.
double sorting_seconds(const Workload& work, const backend::Traits& traits);

}  // namespace lanefuse::templates::histogram
