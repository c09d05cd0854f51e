#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace lanefuse::ir {

enum class Op : std::uint8_t {
#define LANEFUSE_OP(enumerator, ...) enumerator,
#include "ir/ops.def"
#undef LANEFUSE_OP
};

/// The types that an operation accepts and gives.
enum class Rule : std::uint8_t {
  Number,   // operands and result of one integer or floating type
  Integer,  // likewise, integers only
  Bitwise,  // likewise, integers or bools
  Float,    // likewise, floats only
  Compare,  // operands of one type, and a bool for each lane
  Query,    // an integer of 32 or 64 bits
  Special,  // stated beside the operation in ops.def
};

enum Property : std::uint8_t {
  Pure = 1,          // depends only on its operands and the item; may move, merge or vanish
  Reads = 2,         // depends on mutable state; may vanish if unused
  Effect = 4,        // must stay, and stay in order
  Convergent = 8,    // involves other items, so it cannot move across control flow
  Structured = 16,   // has regions
  Terminator = 32,   // ends a region
  Commutative = 64,  // its two operands may swap
  Library = 128,     // an elementary function whose last bits differ among devices
};

struct OpInfo {
  static constexpr int any = -1;

  Op op;
  std::string_view name;
  int operands;
  Rule rule;
  unsigned properties;
};

std::span<const OpInfo> all_ops();
inline const OpInfo& info(Op op) { return all_ops()[static_cast<std::size_t>(op)]; }
inline bool has(Op op, Property property) { return (info(op).properties & property) != 0; }

}  // namespace lanefuse::ir
