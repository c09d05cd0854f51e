#include "devices/check/cell.hpp"

#include "ir/evaluate.hpp"

namespace lanefuse::check {

namespace {

using ir::Bits;
using ir::Op;

ByteMask nonzero_bytes(Bits bits) {
  ByteMask mask = 0;
  for (int k = 0; k < 8; ++k) mask |= (bits >> (8 * k) & 0xff) != 0 ? 1U << k : 0;
  return mask;
}

Bits unset_bits(const Cell& cell) {
  Bits bits = 0;
  for (int k = 0; k < 8; ++k) bits |= Bits{cell.shadow.unset() >> k & 1} * 0xff << (8 * k);
  return bits;
}

/// The bytes of `cell` that are known to equal those of `bits`.
ByteMask known_to_be(const Cell& cell, Bits bits) {
  return ~(cell.shadow.unset() | nonzero_bytes(cell.bits ^ bits));
}

bool is_zero(const Cell& cell) { return cell.bits == 0 && !cell.shadow.is_unset(); }

/// May name bytes beyond the result's.
ByteMask unset_result(LaneOperation operation, const Cell& a, const Cell& b) {
  constexpr ByteMask all = first_bytes(8);
  const auto [op, from, to] = operation;
  if (is_floating(from) || is_floating(to)) return all;
  const ByteMask either = a.shadow.unset() | b.shadow.unset();
  const ByteMask carried = either | (0 - either);
  switch (op) {
    case Op::And: return either & ~known_to_be(a, 0) & ~known_to_be(b, 0);
    case Op::Or: {
      const Bits ones = from == bool_ ? 1 : ~Bits{0};
      return either & ~known_to_be(a, ones) & ~known_to_be(b, ones);
    }
    case Op::Xor:
    case Op::Not: return either;
    case Op::Add:
    case Op::Sub:
    case Op::Neg: return carried;
    case Op::Mul: return is_zero(a) || is_zero(b) ? 0 : carried;
    // These move unset bits just as they move any others.
    case Op::Shl:
    case Op::Shr:
      if (b.shadow.is_unset()) return all;
      return nonzero_bytes(ir::lane_function(op, from)(unset_bits(a), b.bits, 0));
    case Op::Cast: return nonzero_bytes(ir::cast_function(from, to)(unset_bits(a), 0, 0));
    default: return all;
  }
}

/// An integer stays an address while it is only offset or rounded.
Shadow address_result(LaneOperation operation, const Cell& a, const Cell& b) {
  const auto [op, from, to] = operation;
  if (op == Op::Cast) return is_integer(to) && itemsize(to) >= 4 ? a.shadow : Shadow();
  if (op != Op::Add && op != Op::Sub && op != Op::And && op != Op::Or) return {};
  const bool in_a = !a.shadow.is_plain();
  if (!b.shadow.is_plain() && (in_a || op == Op::Sub)) return Shadow::of_mixed_addresses();
  const bool keeps_high_bits = (in_a ? b : a).bits >> (8 * itemsize(from) - 1) != 0;
  if (op == Op::And && !keeps_high_bits) return {};
  return (in_a ? a : b).shadow;
}

}  // namespace

Shadow shadow_of(LaneOperation operation, const Cell& a, const Cell& b, const Cell& c) {
  for (const Cell* operand : {&a, &b, &c}) {
    if (!operand->shadow.is_unset()) continue;
    return operand->shadow.spread_to(unset_result(operation, a, b) &
                                     first_bytes(itemsize(operation.to)));
  }
  return address_result(operation, a, b);
}

}  // namespace lanefuse::check
