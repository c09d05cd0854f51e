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
  /// What a row in memory adds to the start in the VPM. With neither, rows follow without gaps.
  int y_step = 0;
  int x_step = 0;

  [[nodiscard]] Word row_address(int row) const { return address + row * pitch; }
  /// Whether any row has one of these bytes.
  [[nodiscard]] bool touches(Word first, Word count) const;

  /// Calls `visit(offset in the VPM, offset in the row, bytes)` for the runs of a row, none of
  /// which leaves a row of the VPM. The offsets may be beyond the VPM.
  template <class Visit>
  void each_run(int row, const Visit& visit) const {
    const bool is_gapless = y_step == 0 && x_step == 0;
    const int lead = skipped_bytes + (is_gapless ? row * row_bytes : 0);
    const int top = y + row * y_step;
    for (int done = 0, bytes = 0; done < row_bytes; done += bytes) {
      const int at = lead + done;
      int offset = top * vpm_row_bytes + x * word_bytes + at;
      bytes = vpm_row_bytes - offset % vpm_row_bytes;
      if (is_vertical) {
        // Columns are 16 words high, and after the last come those of the next 16 rows.
        const int down = at / word_bytes;
        const int column = x + (is_gapless ? down / lane_count : row * x_step);
        const int line =
            top + column / lane_count * lane_count + (is_gapless ? down % lane_count : down);
        offset = line * vpm_row_bytes + column % lane_count * word_bytes + at % word_bytes;
        bytes = word_bytes - at % word_bytes;
      }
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
