#pragma once

#include <array>
#include <string_view>

#include <lanefuse/histogram_options.hpp>

namespace lanefuse::graph {

/// What a histogram may assume, and what it must do.
struct Binning {
  /// There are no values: each key adds 1 to an integer.
  bool counts = false;
  /// No two inputs reach one bin, so updates need no atomics and lose no accuracy.
  bool has_unique_keys = false;
  bool deterministic = false;
  double race_factor = 1;
  HistogramStrategy strategy = HistogramStrategy::Automatic;
};

inline std::string_view name_of(HistogramStrategy strategy) {
  static constexpr std::array<std::string_view, 6> names = {"automatic", "local",     "global",
                                                            "private",   "partition", "sort"};
  return names.at(static_cast<std::size_t>(strategy));
}

}  // namespace lanefuse::graph
