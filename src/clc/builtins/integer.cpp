// The integer functions, and min, max and clamp, which also take floats.

#include "clc/builtins/builtins.hpp"
#include "mathlib/floats.hpp"

namespace lanefuse::clc {

using namespace lang;
using ir::Op;

namespace {

int width(Expr x) { return 8 * itemsize(x.dtype()); }
Expr highest(Expr like) { return from_bits(like.type(), ir::highest_bits(like.dtype())); }
Expr mul_hi(Expr a, Expr b) { return apply(Op::MulHi, {a, b}); }

/// The end of a signed type's range that has the sign of `x`.
Expr limit_towards(Expr x) { return (x >> (width(x) - 1)) ^ highest(x); }

Expr lesser(Expr a, Expr b) { return a.type().is_float() ? mathlib::fmin(a, b) : min(a, b); }
Expr greater(Expr a, Expr b) { return a.type().is_float() ? mathlib::fmax(a, b) : max(a, b); }

Expr add_sat(Expr a, Expr b) {
  const Expr sum = a + b;
  if (!a.type().is_signed()) return select(sum < a, highest(a), sum);
  return select(((sum ^ a) & (sum ^ b)) < 0, limit_towards(a), sum);
}

Expr sub_sat(Expr a, Expr b) {
  if (!a.type().is_signed()) return max(a, b) - b;
  const Expr difference = a - b;
  return select(((a ^ b) & (difference ^ a)) < 0, limit_towards(a), difference);
}

/// Adds in two words, and sees whether the upper one says anything.
Expr mad_sat(Expr a, Expr b, Expr c) {
  const ir::Type words = unsigned_like(a.type());
  const Expr low = a * b + c;
  const Expr high = mul_hi(a, b) + cast(a.type(), cast(words, low) < cast(words, c));
  if (!a.type().is_signed()) return select(high != 0, highest(a), low);
  const Expr signed_high = high + (c >> (width(a) - 1));
  return select(signed_high != low >> (width(a) - 1), limit_towards(signed_high), low);
}

Expr rotate_left(Expr value, Expr count) {
  const ir::Type words = unsigned_like(value.type());
  const Expr bits = cast(words, value);
  const Expr by = cast(words, count);
  return cast(value.type(), (bits << by) | (bits >> -by));
}

/// Beyond 24 bits the result is the implementation's to choose, so the whole product will do.
Expr mul24(Expr a, Expr b) { return a * b; }

}  // namespace

void add_integer(BuiltinTable& table) {
  const auto binary = [&](const char* name, Expr (*function)(Expr, Expr)) {
    table[name] = [function](const Call& call) {
      return cast(call.result, function(call[0], call.spread(1)));
    };
  };
  binary("abs_diff", [](Expr a, Expr b) { return max(a, b) - min(a, b); });
  binary("add_sat", add_sat);
  binary("sub_sat", sub_sat);
  binary("hadd", [](Expr a, Expr b) { return (a & b) + ((a ^ b) >> 1); });
  binary("rhadd", [](Expr a, Expr b) { return (a | b) - ((a ^ b) >> 1); });
  binary("min", lesser);
  binary("max", greater);
  binary("mul_hi", mul_hi);
  binary("mul24", mul24);
  binary("rotate", rotate_left);

  table["abs"] = [](const Call& call) { return cast(call.result, abs(call[0])); };
  table["clz"] = [](const Call& call) { return apply(Op::Clz, {call[0]}); };
  table["popcount"] = [](const Call& call) { return apply(Op::Popcount, {call[0]}); };
  table["clamp"] = [](const Call& call) {
    return lesser(greater(call[0], call.spread(1)), call.spread(2));
  };
  table["mad_hi"] = [](const Call& call) { return mul_hi(call[0], call[1]) + call[2]; };
  table["mad_sat"] = [](const Call& call) { return mad_sat(call[0], call[1], call[2]); };
  table["mad24"] = [](const Call& call) { return mul24(call[0], call[1]) + call[2]; };
  table["upsample"] = [](const Call& call) {
    return (cast(call.result, call[0]) << width(call[0])) | cast(call.result, call[1]);
  };
}

}  // namespace lanefuse::clc
