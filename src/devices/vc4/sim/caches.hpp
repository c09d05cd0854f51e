#pragma once

// When what a QPU reads through the caches arrives. They hold no data here, only lines' numbers.

#include <span>
#include <vector>

#include "devices/vc4/sim/lanes.hpp"
#include "devices/vc4/sim/timing.hpp"

namespace lanefuse::vc4::sim {

inline constexpr int qpus_per_slice = 4;
inline constexpr int slice_count = qpu_count / qpus_per_slice;
inline constexpr int tmus_per_slice = 2;

/// Four ways, of which the longest unused is replaced.
class Cache {
 public:
  struct Entry {
    Word line = 0;
    Time arrives = 0;
  };

  /// A power of two.
  explicit Cache(int bytes = 4096);

  /// The entry that now stands for `line`, which is for the caller to fill if it has another.
  Entry& use(Word line);
  [[nodiscard]] bool holds(Word line) const;

 private:
  std::vector<std::array<Entry, 4>> sets_;
};

class Caches {
 public:
  explicit Caches(const Timing& timing) : timing_(timing), l2_(timing.l2_bytes) {}

  /// Each gives the time at which the QPU can go on.
  Time fetch_code(int slice, Word line, Time now) { return fetch(code_[slice], line, now); }
  Time fetch_uniforms(int slice, Word line, Time now) { return fetch(uniforms_[slice], line, now); }
  /// `tmu` counts over all slices, and requests come in the order of their times.
  Time look_up(int tmu, std::span<const Word> lines, Time now);

  [[nodiscard]] bool holds(int tmu, Word line) const {
    return tmus_[tmu].cache.holds(line) || l2_.holds(line);
  }

 private:
  struct Tmu {
    Cache cache;
    Time free_at = 0;
  };

  Time fetch(Cache& cache, Word line, Time now);

  const Timing& timing_;
  std::array<Cache, slice_count> code_;
  std::array<Cache, slice_count> uniforms_;
  std::array<Tmu, std::size_t{slice_count} * tmus_per_slice> tmus_;
  Cache l2_;
  Time ram_free_at_ = 0;
};

}  // namespace lanefuse::vc4::sim
