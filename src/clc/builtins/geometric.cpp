// Lengths, directions and products of vectors.

#include <cmath>

#include "clc/builtins/builtins.hpp"
#include "mathlib/floats.hpp"

namespace lanefuse::clc {

using namespace lang;
using ir::Op;

namespace {

Expr sqrt(Expr x) { return apply(Op::Sqrt, {x}); }
Expr times(Expr vector, Expr scalar) { return vector * splat(scalar, vector.type().lanes); }

Expr dot(Expr a, Expr b) {
  Expr sum = extract(a, 0) * extract(b, 0);
  for (int k = 1; k < a.type().lanes; ++k)
    sum = apply(Op::Mad, {extract(a, k), extract(b, k), sum});
  return sum;
}

Expr cross(Expr a, Expr b) {
  Exprs lanes(a.type().lanes, constant(a.dtype(), 0));
  for (int k = 0; k < 3; ++k) {
    const int next = (k + 1) % 3;
    const int last = (k + 2) % 3;
    lanes[k] = extract(a, next) * extract(b, last) - extract(a, last) * extract(b, next);
  }
  return pack(lanes);
}

/// `plain` of a vector and its squared length; or where that has left the type's range, `rescued`
/// of the vector times a scale that brings it back, and of the scale.
Expr guarding_range(Expr v, Expr (*plain)(Expr, Expr), Expr (*rescued)(Expr, Expr)) {
  const mathlib::FloatFormat format(v.type());
  const double far = std::ldexp(1.0, 3 * format.bias / 4);
  const Expr square = dot(v, v);
  const Expr is_tiny = square < std::ldexp(format.smallest_normal(), format.fraction_bits);
  const auto rescue = [&] {
    const Expr scale = select(is_tiny, constant(square.type(), far), 1 / far);
    return Exprs{rescued(times(v, scale), scale)};
  };
  return if_value(is_tiny | mathlib::is_infinite(square), rescue, {plain(v, square)})[0];
}

Expr fast_length(Expr v) { return sqrt(dot(v, v)); }

Expr length(Expr v) {
  return guarding_range(
      v, [](Expr, Expr square) { return sqrt(square); },
      [](Expr scaled, Expr scale) { return fast_length(scaled) / scale; });
}

Expr direction(Expr v, Expr square) { return select(square == 0, v, times(v, 1 / sqrt(square))); }

Expr fast_normalize(Expr v) { return direction(v, dot(v, v)); }

Expr normalize(Expr v) {
  return guarding_range(v, direction, [](Expr scaled, Expr) {
    const Expr towards_infinity =
        mathlib::copysign(cast(scaled.type(), mathlib::is_infinite(scaled)), scaled);
    return fast_normalize(
        select(mathlib::is_infinite(dot(scaled, scaled)), towards_infinity, scaled));
  });
}

Expr widened(Expr x) { return x.dtype() == float16 ? cast({float32, x.type().lanes}, x) : x; }

}  // namespace

void add_geometric(BuiltinTable& table) {
  const auto unary = [&](const char* name, Expr (*function)(Expr)) {
    table[name] = [function](const Call& call) {
      return cast(call.result, function(widened(call[0])));
    };
  };
  unary("length", length);
  unary("fast_length", fast_length);
  unary("normalize", normalize);
  unary("fast_normalize", fast_normalize);

  const auto binary = [&](const char* name, Expr (*function)(Expr, Expr)) {
    table[name] = [function](const Call& call) {
      const Expr first = widened(call[0]);
      return cast(call.result, function(first, widened(call[1])));
    };
  };
  binary("dot", dot);
  binary("cross", cross);
  binary("distance", [](Expr a, Expr b) { return length(a - b); });
  binary("fast_distance", [](Expr a, Expr b) { return fast_length(a - b); });
}

}  // namespace lanefuse::clc
