#pragma once

// What one QPU reads through the caches: its uniforms, and its lookups in the two TMUs.

#include "devices/vc4/sim/dma_port.hpp"

namespace lanefuse::vc4::sim {

class ReadPort {
 public:
  ReadPort(Chip& chip, const DmaPort& dma, int qpu, Word uniforms)
      : chip_(chip),
        dma_(dma),
        slice_(qpu / qpus_per_slice),
        swaps_tmus_(qpu % qpus_per_slice >= 2),
        may_swap_(swaps_tmus_),
        uniforms_(uniforms) {}

  void restart_uniforms(Word address) { uniforms_ = address; }
  void set_no_swap(bool on) { swaps_tmus_ = may_swap_ && !on; }
  void request(int tmu, const Vector& addresses, Time now);
  /// Each gives the time at which the QPU can go on.
  Time read_uniform(Vector& to, Time now);
  Time receive(int tmu, Vector& to, Time now);

  [[nodiscard]] int waiting_lookups() const { return queues_[0].count + queues_[1].count; }

 private:
  struct Lookup {
    Lanes words = {};
    Time ready_at = 0;
  };
  struct Queue {
    std::array<Lookup, tmu_depth> lookups;
    int first = 0;
    int count = 0;
  };

  /// `lane` is as for `Reach::area_of_word`, and `unit` a TMU of this slice.
  Word read_word(Word address, int lane, int unit);
  /// The common lookup, faster: all within 64 bytes, far from any fault. False, with nothing read,
  /// for any other.
  bool try_read_close(Lanes& words, const Lanes& addresses);
  void check_freshness(Word address, int lane, int unit) const;

  Chip& chip_;
  const DmaPort& dma_;
  int slice_;
  bool swaps_tmus_;
  bool may_swap_;
  Word uniforms_;
  Word uniforms_line_ = 0;
  /// Of the last read, and likely of the next.
  const Area* area_ = nullptr;
  std::array<Queue, tmus_per_slice> queues_;
};

}  // namespace lanefuse::vc4::sim
