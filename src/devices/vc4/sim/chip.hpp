#pragma once

// What the QPUs share during one job.

#include <lanefuse/vc4.hpp>

#include "devices/vc4/sim/caches.hpp"
#include "devices/vc4/sim/reach.hpp"
#include "devices/vc4/sim/vpm.hpp"

namespace lanefuse::vc4::sim {

struct Options {
  Timing timing;
  /// A line that has left the modelled caches is no longer stale. Nothing documents the real ones
  /// well enough for generated code to count on that.
  bool trusts_eviction = false;
  /// Over all QPUs; 0 stands for LANEFUSE_CHECK_STEPS.
  std::int64_t instruction_limit = 0;
};

struct Chip {
  Chip(Heap& heap, std::span<const Region> regions, const Options& options)
      : options(options), reach(heap, regions), caches(options.timing), vpm(ordering) {}

  const Options& options;
  Reach reach;
  Caches caches;
  Ordering ordering;
  Vpm vpm;
  /// For each engine, by the `Vpm::Access` that it makes.
  std::array<Time, 2> engine_free_at = {};
  /// That their QPUs have not yet waited for.
  int stores_in_flight = 0;
  bool has_interrupted_host = false;
  QpuStats stats;
};

/// The bits `lowest` to `lowest + width - 1` of a set-up word.
constexpr int field(Word word, int lowest, int width) {
  return static_cast<int>(word >> lowest & ((1U << width) - 1));
}

/// A field in which 0 stands for one more than the largest number.
constexpr int count_field(Word word, int lowest, int width) {
  return field(word, lowest, width) == 0 ? 1 << width : field(word, lowest, width);
}

}  // namespace lanefuse::vc4::sim
