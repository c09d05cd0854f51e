#pragma once

// The scheduling rules. The chip has no interlocks for them, and gives wrong data or hangs.

#include <string>

#include "devices/vc4/isa/instruction.hpp"

namespace lanefuse::vc4::sim {

/// What an instruction does that an earlier one may forbid, and what it forbids itself.
struct Hazards {
  /// The bits of `forbids` for the next instruction; those for the one after lie above them.
  static constexpr int kinds = 16;
  /// In `does`: it breaks a rule by itself, so it is forbidden everywhere.
  static constexpr std::uint32_t invalid = 1;

  /// A bit for each register of file A, and then of file B.
  std::uint64_t reads = 0;
  std::uint64_t writes = 0;
  std::uint32_t does = 0;
  std::uint32_t forbids = 0;
};

Hazards hazards_of(const Instruction& instruction);

/// Follows the instructions in the order in which they run.
class Rules {
 public:
  /// Throws Fault if a rule forbids the instruction here.
  void admit(const Hazards& hazards, const Instruction& instruction) {
    if (((hazards.reads & just_written_) | (hazards.does & forbidden_)) != 0) {
      refuse(hazards, instruction);
    }
    just_written_ = hazards.writes;
    forbidden_ = forbidden_ >> Hazards::kinds | hazards.forbids | Hazards::invalid;
  }

 private:
  [[noreturn]] void refuse(const Hazards& hazards, const Instruction& instruction) const;

  std::uint64_t just_written_ = 0;
  std::uint32_t forbidden_ = Hazards::invalid;
};

}  // namespace lanefuse::vc4::sim
