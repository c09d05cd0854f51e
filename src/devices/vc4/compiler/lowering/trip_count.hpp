#pragma once

#include "devices/vc4/compiler/lowering/polynomial.hpp"
#include "devices/vc4/compiler/lowering/tested_loop.hpp"

namespace lanefuse::vc4::compiler {

/// For a loop that runs while a counter is below a bound, or up to it. The counter steps by a power
/// of two, so it ends the loop before it wraps, or never. If it could wrap, the loop has no other
/// way out.
struct TripCount {
  static std::optional<TripCount> match(const TestedLoop& loop, const Polynomials& polynomials);

  /// Records, ahead of the loop, a u32 for how often its test would let it go on.
  [[nodiscard]] lang::Expr record(const TestedLoop& loop, const Definitions& definitions) const;

  ir::Value counter;
  ir::Value bound;
  bool is_inclusive = false;
  int step_bits = 0;
};

}  // namespace lanefuse::vc4::compiler
