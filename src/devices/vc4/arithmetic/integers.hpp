#pragma once

// Exact division of integers of up to 32 bits, without branches.

#include "devices/vc4/arithmetic/chip.hpp"

namespace lanefuse::vc4::arithmetic {

/// An integer, and what is known of it.
struct Operand {
  Expr value;
  /// Its bits, read as unsigned, are no more than this.
  std::uint32_t most;
  bool is_constant;
};

/// `op` is Div or Rem.
Expr divide_integers(ir::Op op, const Operand& a, const Operand& b);

}  // namespace lanefuse::vc4::arithmetic
