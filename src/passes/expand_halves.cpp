// Nothing here makes a denormal f32 or leaves a rounding to the device, so it also suits devices
// that flush denormals or round towards zero.

#include "passes/emulation.hpp"
#include "passes/rewrite.hpp"

namespace lanefuse::passes {

using namespace lang;
using ir::Op;

namespace {

/// The difference between the two exponent biases, where an f32 has its exponent.
constexpr std::uint32_t rebias = (127 - 15) << 23;
constexpr std::uint32_t infinity = 0x7f800000;

Expr widened(Expr half) {
  const Expr bits = cast(uint32, bitcast(uint16, half));
  const Expr magnitude = bits & 0x7fff;
  const Expr denormal = bitcast(uint32, cast(float32, cast(int32, magnitude)) * 0x1p-24);
  const Expr shifted = magnitude << 13;
  const Expr normal = select(magnitude >= 0x7c00, shifted | infinity, shifted + rebias);
  return bitcast(float32, select(magnitude < 0x400, denormal, normal) | ((bits & 0x8000) << 16));
}

Expr narrowed(Expr value) {
  constexpr std::uint32_t least_normal = rebias + (1 << 23);
  const Expr bits = bitcast(uint32, value);
  const Expr magnitude = bits & 0x7fffffff;
  const Expr is_denormal = magnitude < least_normal;
  const Expr digits = select(is_denormal, (bits & 0x7fffff) | 0x800000, magnitude - rebias);
  const Expr dropped = select(is_denormal, min(126 - (magnitude >> 23), 25), 13);
  const Expr under_half = (1 << (dropped - 1)) - 1;
  const Expr number = min((digits + under_half + ((digits >> dropped) & 1)) >> dropped, 0x7c00);
  const Expr nan = ((magnitude >> 13) & 0x3ff) | 0x7e00;
  const Expr half = select(magnitude > infinity, nan, number) | ((bits >> 16) & 0x8000);
  return bitcast(float16, cast(uint16, half));
}

/// Of the two f32 around an exact value, the odd one, which rounds to a half as that value does.
/// `error` is what `nearest` falls short by.
Expr rounded_to_odd(Expr nearest, Expr error) {
  const Expr bits = bitcast(uint32, nearest);
  const Expr is_negative = bitcast(int32, nearest) < 0;
  const Expr is_inexact = (error < 0.0) | (error > 0.0);
  const Expr truncated = select((error < 0.0) == is_negative, bits, bits - 1);
  return select(is_inexact, bitcast(float32, truncated | 1), nearest);
}

Expr from_double(Expr value) {
  const Expr nearest = cast(float32, value);
  return narrowed(rounded_to_odd(nearest, value - cast(float64, nearest)));
}

/// The product is exact in f32, and Knuth's two-sum finds what the addition loses.
Expr fused(Expr a, Expr b, Expr c) {
  const Expr product = a * b;
  const Expr sum = product + c;
  const Expr from_c = sum - product;
  return narrowed(rounded_to_odd(sum, (product - (sum - from_c)) + (c - from_c)));
}

}  // namespace

void expand_halves(ir::Function& kernel) {
  rewrite(kernel, [](const ir::Instruction& instruction) -> Replacement {
    if (instruction.op != Op::Cast && instruction.op != Op::Fma) return std::nullopt;
    const std::vector<ir::Value>& in = instruction.operands;
    const ir::Type to = instruction.result().type;
    if (to != float16) {
      return in[0].type == float16 ? Replacement(cast(to, widened(in[0]))) : std::nullopt;
    }
    if (instruction.op == Op::Fma) return fused(widened(in[0]), widened(in[1]), widened(in[2]));
    return in[0].type == float64 ? from_double(in[0]) : narrowed(cast(float32, in[0]));
  });
}

}  // namespace lanefuse::passes
