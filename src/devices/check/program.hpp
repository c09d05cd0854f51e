#pragma once

// A kernel decoded for the interpreter: flat steps over an item's array of cells.

#include <cstdint>
#include <vector>

#include "devices/check/slots.hpp"
#include "ir/evaluate.hpp"
#include "ir/function.hpp"

namespace lanefuse::check {

enum class Code : std::uint8_t {
  Scalar,  // `function` of a, b and c
  Vector,  // likewise, for each lane
  Copy,    // one lane
  Move,    // any number
  Select,
  PtrAdd,  // by `immediate` bytes for each unit of b
  ToPointer,
  Bitcast,
  Extract,  // lane b[k] of a, which has `immediate` lanes
  Insert,
  Reduce,
  Load,  // at alignment `immediate`, as are Store and Atomic
  Store,
  Atomic,
  Fence,
  BeginLife,  // of private allocation number `immediate`
  EndLife,
  Query,
  Print,
  Jump,  // to step `immediate`
  JumpIf,
  JumpUnless,
  Repeat,   // a jump to the start of loop number b, whose rounds a counts
  Barrier,  // within loop number `immediate`, as is Subgroup
  Subgroup,
  Return,  // before the end of the kernel
  End,
};

/// Operands a, b and c are in the order of the instruction's own.
struct Step {
  Code code = Code::End;
  LaneOperation operation;
  /// Whether a, b and c have a slot for each lane (1) or one for all (0).
  std::uint8_t stride_a = 0;
  std::uint8_t stride_b = 0;
  std::uint8_t stride_c = 0;
  /// The size of one lane in memory.
  std::uint8_t lane_bytes = 0;
  /// An unmasked access through one pointer.
  bool is_whole = false;
  bool moves_pointers = false;
  std::uint16_t lanes = 1;
  /// What it counts as against the step limit.
  std::uint16_t weight = 1;
  /// Its own position in the program.
  std::uint32_t index = 0;
  Slot result = 0;
  Slot a = 0;
  Slot b = 0;
  Slot c = 0;
  std::uint64_t immediate = 0;
  ir::LaneFunction function = nullptr;
  const ir::Instruction* source = nullptr;

  [[nodiscard]] Cell apply(const Cell& x, const Cell& y, const Cell& z = {}) const {
    if (all_plain(x.shadow, y.shadow, z.shadow)) [[likely]] {
      return {function(x.bits, y.bits, z.bits)};
    }
    return {function(x.bits, y.bits, z.bits), shadow_of(operation, x, y, z)};
  }
};

/// Loops are numbered in the order of the text, so each comes after those around it.
struct Loop {
  static constexpr std::uint32_t none = ~std::uint32_t{0};

  const ir::Instruction* source = nullptr;
  std::uint32_t outer = none;
  /// Counts the rounds that an item has finished since it entered.
  Slot rounds = 0;
};

/// Points into its own copy of the kernel, so it stays where it was made.
struct Program {
  explicit Program(ir::Function function);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const ir::Function kernel;
  SlotPlan slots;
  std::vector<Step> steps;
  std::vector<Loop> loops;
  /// Local and constant ones.
  std::vector<const ir::Instruction*> shared_allocations;
  std::vector<const ir::Instruction*> private_allocations;
  /// An item may wait for others of its group, so each needs cells of its own.
  bool items_interleave = false;
  bool has_fences = false;
};

}  // namespace lanefuse::check
