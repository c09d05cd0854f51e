#pragma once

// A kernel decoded for the interpreter: flat steps over an item's array of slots.

#include <cstdint>
#include <vector>

#include "ir/evaluate.hpp"
#include "ir/function.hpp"

namespace lanefuse::check {

/// A value takes one slot for each lane. A pointer takes as many again, which follow its addresses
/// and name the allocation that each lane came from.
using Slot = std::uint32_t;

inline int slot_count(ir::Type type) { return type.is_pointer() ? 2 * type.lanes : type.lanes; }

enum class Code : std::uint8_t {
  Scalar,  // `function` of a, b and c
  Vector,  // likewise, for each lane
  Move,
  Select,
  PtrAdd,
  ToPointer,
  Bitcast,
  Extract,  // lane b[k] of a, which has `immediate` lanes
  Insert,
  Reduce,
  Load,
  Store,
  Atomic,
  Query,
  Print,
  Jump,
  JumpUnless,
  Repeat,  // a jump that lets other items run now and then
  Barrier,
  Subgroup,
  Return,
};

/// Operands a, b and c are in the order of the instruction's own.
struct Step {
  Code code = Code::Return;
  /// Whether a, b and c have a slot for each lane (1) or one for all (0).
  std::uint8_t stride_a = 0;
  std::uint8_t stride_b = 0;
  std::uint8_t stride_c = 0;
  std::uint32_t lanes = 1;
  Slot result = 0;
  Slot a = 0;
  Slot b = 0;
  Slot c = 0;
  /// For jumps, the step to go to.
  std::uint64_t immediate = 0;
  ir::LaneFunction function = nullptr;
  const ir::Instruction* source = nullptr;
};

/// Points into its own copy of the kernel, so it stays where it was made.
struct Program {
  explicit Program(ir::Function function);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const ir::Function kernel;
  std::vector<Step> steps;
  /// Every slot, with the constants in place.
  std::vector<ir::Bits> initial_slots;
  /// By value id.
  std::vector<Slot> slot_of;
  std::vector<const ir::Instruction*> allocations;
  /// An item may wait for others of its group, so each needs slots of its own.
  bool items_interleave = false;
};

}  // namespace lanefuse::check
