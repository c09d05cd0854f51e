#pragma once

// One QPU's reads and writes of vectors in the VPM.

#include <optional>

#include "devices/vc4/sim/chip.hpp"

namespace lanefuse::vc4::sim {

class VpmPort {
 public:
  VpmPort(Chip& chip, int qpu) : chip_(chip), qpu_(qpu) {}

  void set_up_reads(Word setup, Time now);
  void set_up_writes(Word setup);
  /// Gives the time at which the QPU can go on.
  Time read(Vector& to, Time now);
  void write(const Vector& from);

  [[nodiscard]] int unread_vectors() const { return reading_.vectors + queued_.vectors; }

 private:
  struct Stream {
    Stream() = default;
    explicit Stream(Word setup);

    /// Calls `visit(offset in the VPM, lane, bytes)` for each run of the next vector's bytes.
    template <class Visit>
    void each_run(const Visit& visit) const;
    /// Whole words, side by side in one row.
    [[nodiscard]] bool is_plain() const { return is_horizontal && bytes == word_bytes; }

    int address = 0;
    int stride = 0;
    /// Of an element.
    int bytes = 0;
    bool is_horizontal = false;
    bool is_laned = false;
    /// Reads alone have these.
    int vectors = 0;
    Time ready_at = 0;
  };

  Chip& chip_;
  int qpu_;
  Stream reading_;
  Stream queued_;
  std::optional<Stream> writing_;
};

}  // namespace lanefuse::vc4::sim
