#pragma once

// What the set-up words of a DMA transfer mean.

#include <algorithm>
#include <optional>

#include "devices/vc4/sim/vpm.hpp"

namespace lanefuse::vc4::sim {

struct Transfer {
  /// Of the first row in memory.
  Word address = 0;
  /// From the start of one row in memory to the next.
  Word pitch = 0;
  int rows = 0;
  int row_bytes = 0;
  int element_bytes = 0;

  /// Where it starts in the VPM, and how many bytes into that word.
  int y = 0;
  int x = 0;
  int skipped_bytes = 0;
  bool is_vertical = false;
  /// What a row in memory adds to the start in the VPM.
  int y_step = 0;
  int x_step = 0;

  [[nodiscard]] Word row_address(int row) const { return address + row * pitch; }
  /// Whether any row has one of these bytes.
  [[nodiscard]] bool touches(Word first, Word count) const;

  /// Calls `visit(offset in the VPM, offset in the row, bytes)` for the runs of a row, none of
  /// which leaves a row of the VPM. The offsets may be beyond the VPM.
  template <class Visit>
  void each_run(int row, const Visit& visit) const {
    // After the last column come those of the next 16 rows.
    const int column = x + row * x_step;
    const int first = (y + row * y_step + column / lane_count * lane_count) * vpm_row_bytes +
                      column % lane_count * word_bytes;
    const int unit = is_vertical ? word_bytes : vpm_row_bytes;
    for (int done = 0, bytes = 0; done < row_bytes; done += bytes) {
      const int at = skipped_bytes + done;
      const int offset =
          first + (is_vertical ? at / word_bytes * vpm_row_bytes + at % word_bytes : at);
      bytes = unit - (offset & (unit - 1));
      bytes = std::min(bytes, row_bytes - done);
      visit(offset, done, bytes);
    }
  }
};

/// The two words that describe transfers in one direction. They last until they are replaced.
struct DmaSetup {
  std::optional<Word> basic;
  /// The pitch of loads, or the gap of stores.
  std::optional<Word> spacing;
};

/// Each throws Fault if the words are missing or make no sense.
Transfer load_from(Word address, const DmaSetup& setup);
Transfer store_to(Word address, const DmaSetup& setup);

}  // namespace lanefuse::vc4::sim
