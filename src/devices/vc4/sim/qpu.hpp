#pragma once

#include "devices/vc4/sim/read_port.hpp"
#include "devices/vc4/sim/registers.hpp"
#include "devices/vc4/sim/vpm_port.hpp"

namespace lanefuse::vc4::sim {

class Qpu {
 public:
  enum class Stop : std::uint8_t {
    /// Another QPU is further behind.
    Yielded,
    /// It has released the mutex or changed a semaphore, so others may stop waiting.
    Signalled,
    Waiting,
    Ended,
  };

  Qpu(Chip& chip, const Program& program, Word code, int number, Word uniforms);

  /// Runs on, but does nothing that other QPUs can see later than `horizon`. Takes each instruction
  /// from `budget`. Throws Fault.
  Stop run(Time horizon, std::int64_t& budget);

  [[nodiscard]] Time now() const { return now_; }
  void wake_at(Time time) { now_ = std::max(now_, time); }
  /// The number of the one that it has stopped or faulted at.
  [[nodiscard]] Source instruction() const { return static_cast<Source>(next_); }
  /// Such as "the mutex".
  [[nodiscard]] std::string what_it_waits_for() const;

 private:
  /// False if it must wait.
  bool synchronise(const Instruction& instruction);
  void execute(const Step& step);
  /// False if it is not taken.
  bool branch(const Instruction& instruction);
  /// After an instruction that a branch or the end came before. False once the QPU has ended.
  bool leave_delay_slot();
  void check_clean_end() const;
  void fetch();

  void read_peripheral(std::uint8_t at, bool is_b, Vector& to);
  void write_peripheral(std::uint8_t at, bool is_b, const Vector& value);
  void write_r5(bool from_lane_0, const Vector& value);
  void write_sfu(std::uint8_t function, const Vector& value);

  Chip& chip_;
  std::span<const Step> steps_;
  Word code_;
  int number_;

  Time now_ = 0;
  Word next_ = 0;
  /// Of the instruction last fetched.
  Word code_line_ = 0;
  /// Bit k: the jump in `targets_[k]` follows k instructions after this one.
  unsigned jumps_ = 0;
  std::array<Word, branch_delay_slots + 1> targets_ = {};
  bool has_signalled_ = false;

  Rules rules_;
  Registers registers_;
  VpmPort vpm_;
  DmaPort dma_;
  ReadPort reads_;
};

}  // namespace lanefuse::vc4::sim
