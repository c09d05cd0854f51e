#pragma once

// One QPU's use of the two DMA engines. Data moves when a transfer starts, but the transfer counts
// as in flight until the QPU has waited for it, so no report depends on modelled time.

#include "devices/vc4/sim/chip.hpp"
#include "devices/vc4/sim/transfer.hpp"

namespace lanefuse::vc4::sim {

class DmaPort {
 public:
  /// By what it does to the VPM.
  using Direction = Vpm::Access;
  static constexpr Direction load = Vpm::Write;
  static constexpr Direction store = Vpm::Read;

  DmaPort(Chip& chip, int qpu) : chip_(chip), qpu_(qpu) {}

  void set_up(Direction direction, Word setup);
  void start(Direction direction, Word address, Time now);
  /// Gives the time at which the QPU can go on.
  Time wait(Direction direction, Time now);
  /// Seeing it idle counts as waiting.
  bool is_busy(Direction direction, Time now);

  /// Null if there is none.
  [[nodiscard]] const Transfer* in_flight(Direction direction) const {
    return channels_[direction].rows != 0 ? &channels_[direction].transfer : nullptr;
  }

 private:
  struct Channel {
    DmaSetup setup;
    Transfer transfer;
    Time ends_at = 0;
    /// What it has in flight in the VPM: a bit for each row, and the columns in those.
    std::uint64_t rows = 0;
    std::array<Columns, vpm_rows> columns = {};
  };

  void claim_vpm(Direction direction);
  Area& area_of_row(Direction direction, int row);
  void load_row(int row);
  void store_row(int row);
  void store_undefined(Area& area, Word address, int offset, int bytes);

  Chip& chip_;
  int qpu_;
  std::array<Channel, 2> channels_;
};

}  // namespace lanefuse::vc4::sim
