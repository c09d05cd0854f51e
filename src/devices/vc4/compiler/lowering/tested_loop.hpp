#pragma once

// Loops that start with their test and repeat only at their end, and copies of their trips.

#include <map>
#include <optional>
#include <span>

#include "devices/vc4/compiler/definitions.hpp"
#include "lang/expr.hpp"

namespace lanefuse::vc4::compiler {

/// Whether the loop's last instruction is its only `repeat`.
bool repeats_at_end(const ir::Instruction& loop);
/// Whether a jump in the instruction, or the instruction itself, goes to a construct around it.
bool escapes(const ir::Instruction& instruction);

struct TestedLoop {
  static std::optional<TestedLoop> match(const ir::Instruction& loop);

  /// No other jump leaves it, it holds no loop, and it has at most that many instructions.
  [[nodiscard]] bool is_plain(int max_size) const;
  /// Whether arithmetic alone gives the value from the arguments and from what is outside the loop.
  [[nodiscard]] bool is_arithmetic(ir::Value value) const;
  [[nodiscard]] const std::vector<ir::Value>& arguments() const {
    return loop->regions[0].arguments;
  }

  const ir::Instruction* loop = nullptr;
  /// Pure instructions.
  std::span<const ir::Instruction> header;
  ir::Value condition;
  bool leaves_if = true;
  const ir::Instruction* exit = nullptr;
  /// From the test to the `repeat`, without either.
  std::span<const ir::Instruction> body;
  const ir::Instruction* repeat = nullptr;
};

/// Records one trip of a loop, or parts of it, with new values and labels.
class Trip {
 public:
  Trip(const TestedLoop& loop, const Definitions& definitions,
       std::span<const ir::Value> arguments);

  /// The value in this trip. What is not yet recorded must be pure, and is recorded now.
  ir::Value operator[](ir::Value value);
  std::vector<ir::Value> operator[](std::span<const ir::Value> values);
  void set(ir::Value value, lang::Expr replacement) { copies_[value.id] = replacement.value(); }

  void copy(const ir::Instruction& instruction);
  /// Whether the test ends the loop before this trip.
  lang::Expr is_done();
  /// The loop's own exit, with this trip's values.
  void leave();

 private:
  void rename(ir::Instruction& instruction);

  const TestedLoop& loop_;
  const Definitions& definitions_;
  std::map<std::uint32_t, ir::Value> copies_;
  std::map<ir::Label, ir::Label> labels_;
};

}  // namespace lanefuse::vc4::compiler
