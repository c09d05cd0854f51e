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

/// A vector times a power of two that keeps its squared length within the type's range.
struct InRange {
  explicit InRange(Expr v) {
    const mathlib::FloatFormat format(v.type());
    const double far = std::ldexp(1.0, 3 * format.bias / 4);
    const Expr square = dot(v, v);
    const Expr is_tiny = square < std::ldexp(format.smallest_normal(), format.fraction_bits);
    const Expr is_huge = mathlib::is_infinite(square);
    const auto factor = [&](double if_tiny) {
      return select(is_tiny, if_tiny, select(is_huge, 1 / if_tiny, constant(square.type(), 1)));
    };
    scaled = times(v, factor(far));
    undoing = factor(1 / far);
  }

  Expr scaled;
  Expr undoing;
};

Expr fast_length(Expr v) { return sqrt(dot(v, v)); }

Expr length(Expr v) {
  const InRange safe(v);
  return fast_length(safe.scaled) * safe.undoing;
}

Expr fast_normalize(Expr v) {
  const Expr square = dot(v, v);
  return select(square == 0, v, times(v, 1 / sqrt(square)));
}

Expr normalize(Expr v) {
  const Expr scaled = InRange(v).scaled;
  const Expr towards_infinity = mathlib::copysign(cast(v.type(), mathlib::is_infinite(v)), v);
  return fast_normalize(
      select(mathlib::is_infinite(dot(scaled, scaled)), towards_infinity, scaled));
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
