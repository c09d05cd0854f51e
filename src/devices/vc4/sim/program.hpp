#pragma once

// Machine code, decoded once into the form that runs fastest.

#include <vector>

#include "devices/vc4/binary.hpp"
#include "devices/vc4/sim/packing.hpp"
#include "devices/vc4/sim/rules.hpp"
#include "devices/vc4/sim/undefined.hpp"

namespace lanefuse::vc4::sim {

/// Places in a QPU's array of vectors, which starts with the files A and B.
namespace slot {
inline constexpr std::uint8_t r0 = 2 * file_registers;
inline constexpr std::uint8_t r4 = r0 + 4;
inline constexpr std::uint8_t r5 = r0 + 5;
/// What this instruction has read from a peripheral, or holds itself.
inline constexpr std::uint8_t port_a = r0 + 6;
inline constexpr std::uint8_t port_b = r0 + 7;
inline constexpr std::uint8_t unpacked = r0 + 8;
inline constexpr std::uint8_t lane_number = r0 + 9;
inline constexpr std::uint8_t qpu_number = r0 + 10;
inline constexpr std::uint8_t zero = r0 + 11;
inline constexpr std::uint8_t count = r0 + 12;
/// As destinations.
inline constexpr std::uint8_t nowhere = count;
inline constexpr std::uint8_t peripheral = count + 1;
}  // namespace slot

/// The work of one ALU. Loads and links are moves from `slot::port_b`.
struct AluStep {
  /// Its result is null if the ALU is idle.
  Operation operation;
  std::uint8_t a = slot::zero;
  std::uint8_t b = slot::zero;
  std::uint8_t to = slot::nowhere;
  Condition condition = Condition::Always;
  Spread spread = Spread::Same;
  std::uint8_t pack = 0;
  Packed packed = Packed::Integer;
  /// It writes all of a register, or nothing.
  bool is_plain = true;
};

struct Step {
  Hazards hazards;
  AluStep add;
  AluStep mul;
  /// It has `immediate` in all lanes of `slot::port_b`.
  bool has_immediate = false;
  /// Other QPUs can tell when it runs, so it must wait for its turn.
  bool is_shared = false;
  /// It only computes, from registers and its immediate, and writes registers and flags.
  bool is_simple = false;
  /// As in `Origin`.
  bool is_undefined = false;
  /// What `slot::unpacked` is made from, or `slot::nowhere`.
  std::uint8_t unpacks = slot::nowhere;
  bool unpacks_floats = false;
  Word immediate = 0;
  Instruction instruction;
};

class Program {
 public:
  /// Only the code is needed; the origins are for reports.
  explicit Program(Binary binary);

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  /// "file:line:column", or "<unknown>".
  [[nodiscard]] std::string place(Source instruction) const;
  /// Its number and its disassembly.
  [[nodiscard]] std::string quote(Source instruction) const;

 private:
  Binary binary_;
  std::vector<Step> steps_;
};

}  // namespace lanefuse::vc4::sim
