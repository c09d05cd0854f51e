#include "devices/vc4/sim/undefined.hpp"

namespace lanefuse::vc4::sim {

namespace {

Word and_higher(Word bits) { return bits | -bits; }

Word whole_bytes(Word bits) {
  constexpr Word low = 0x7f7f7f7f;
  return (((((bits & low) + low) | bits) & ~low) >> 7) * 255;
}

}  // namespace

Spread spread_of(AddOp op, bool has_one_operand) {
  switch (op) {
    case AddOp::And: return Spread::And;
    case AddOp::Or: return has_one_operand ? Spread::Same : Spread::Or;
    case AddOp::Xor: return has_one_operand ? Spread::None : Spread::Same;
    case AddOp::Not: return Spread::Same;
    case AddOp::Add: return Spread::Upwards;
    case AddOp::Sub: return has_one_operand ? Spread::None : Spread::Upwards;
    case AddOp::Shr:
    case AddOp::Asr:
    case AddOp::Ror:
    case AddOp::Shl: return Spread::Shift;
    case AddOp::V8Adds: return Spread::Bytes;
    case AddOp::V8Subs: return spread_of(MulOp::V8Subs, has_one_operand);
    default: return Spread::Lane;
  }
}

Spread spread_of(MulOp op, bool has_one_operand) {
  switch (op) {
    case MulOp::FMul: return Spread::Lane;
    case MulOp::Mul24: return Spread::Product;
    case MulOp::V8Min:
    case MulOp::V8Max: return has_one_operand ? Spread::Same : Spread::Bytes;
    case MulOp::V8Subs: return has_one_operand ? Spread::None : Spread::Bytes;
    default: return Spread::Bytes;
  }
}

Lanes undefined_result(Spread spread, LaneFunction function, const Vector& a, const Vector& b) {
  const Lanes& x = a.undefined_bits();
  const Lanes& y = b.undefined_bits();
  switch (spread) {
    case Spread::Same: return each_lane([&](int i) { return x[i] | y[i]; });
    case Spread::And:
      return each_lane(
          [&](int i) { return (x[i] | y[i]) & (a.bits[i] | x[i]) & (b.bits[i] | y[i]); });
    case Spread::Or:
      return each_lane(
          [&](int i) { return (x[i] | y[i]) & (~a.bits[i] | x[i]) & (~b.bits[i] | y[i]); });
    case Spread::Upwards: return each_lane([&](int i) { return and_higher(x[i] | y[i]); });
    case Spread::Shift: {
      Lanes shifted;
      function(shifted, x, b.bits);
      return each_lane([&](int i) { return shifted[i] | mask_if(y[i] % 32 != 0); });
    }
    case Spread::Product:
      return each_lane([&](int i) {
        const Word may_count = mask_if((a.bits[i] | x[i]) != 0) & mask_if((b.bits[i] | y[i]) != 0);
        return and_higher((x[i] | y[i]) & 0xffffff) & may_count;
      });
    case Spread::Bytes: return each_lane([&](int i) { return whole_bytes(x[i] | y[i]); });
    case Spread::Lane: return each_lane([&](int i) { return mask_if((x[i] | y[i]) != 0); });
    default: return {};
  }
}

void merge(Vector& to, const Vector& from, const Vector& mask) {
  const Lanes& old = to.undefined_bits();
  const Lanes& fresh = from.undefined_bits();
  const Lanes& unsure = mask.undefined_bits();
  const Lanes undefined = each_lane([&](int i) {
    const Word either = old[i] | fresh[i] | (to.bits[i] ^ from.bits[i]);
    return blend(unsure[i], either, blend(mask.bits[i], fresh[i], old[i]));
  });
  to.bits = each_lane([&](int i) { return blend(mask.bits[i], from.bits[i], to.bits[i]); });
  to.set_undefined(undefined, from.source_or(mask.source_or(to.source_or(no_source))));
}

}  // namespace lanefuse::vc4::sim
