#pragma once

// The window of the VPM that all QPUs share, and who has touched each of its words.

#include <cstddef>
#include <cstring>

#include "devices/vc4/sim/ordering.hpp"

namespace lanefuse::vc4::sim {

inline constexpr int vpm_row_bytes = lane_count * word_bytes;
inline constexpr int vpm_bytes = vpm_rows * vpm_row_bytes;

/// A bit for each word of a row.
using Columns = std::uint16_t;

/// Of the words that hold `bytes` from `offset` in a row.
constexpr Columns columns_of(int offset, int bytes) {
  return (2U << (offset + bytes - 1) / word_bytes) - (1U << offset / word_bytes);
}

/// Copies of a size that the compiler knows are much faster than a call.
inline void copy_run(void* to, const void* from, int bytes) {
  switch (bytes) {
    case 1: std::memcpy(to, from, 1); break;
    case word_bytes: std::memcpy(to, from, word_bytes); break;
    case vpm_row_bytes: std::memcpy(to, from, vpm_row_bytes); break;
    default: std::memcpy(to, from, bytes);
  }
}

class Vpm {
 public:
  /// A DMA load writes, and a DMA store reads.
  enum Access : std::uint8_t { Read, Write };

  explicit Vpm(const Ordering& ordering);

  /// Throws Fault if the access meets a transfer in flight, or another QPU's access with nothing to
  /// order the two.
  void check(int qpu, Access access, int row, Columns columns) const;
  void record(int qpu, Access access, int row, Columns columns);
  /// The words of a row that the QPU's transfer of that kind has not finished with.
  void set_in_flight(int qpu, Access access, int row, Columns columns);

  std::array<std::byte, vpm_bytes> data = {};
  /// A mask for each byte of the data.
  std::array<std::byte, vpm_bytes> undefined;
  /// Of the last undefined value written to each row.
  std::array<Source, vpm_rows> sources;

 private:
  struct Use {
    /// For reads and for writes.
    std::array<Columns, 2> touched = {};
    std::array<Columns, 2> in_flight = {};
  };

  const Ordering& ordering_;
  /// A bit for each QPU that has a use of the row.
  std::array<std::uint16_t, vpm_rows> users_ = {};
  std::array<std::array<Use, qpu_count>, vpm_rows> uses_;
  /// For each QPU, access and row: the epoch of the last on each word, or 0.
  std::array<std::array<std::array<Lanes, vpm_rows>, 2>, qpu_count> epochs_ = {};
};

}  // namespace lanefuse::vc4::sim
