// The maths and the common functions.

#include <cmath>
#include <limits>
#include <numbers>

#include "clc/builtins/builtins.hpp"
#include "mathlib/derived.hpp"
#include "mathlib/floats.hpp"

namespace lanefuse::clc {

using namespace lang;
using ir::Op;
using mathlib::copysign;
using mathlib::is_finite;
using mathlib::is_infinite;
using std::numbers::pi;

namespace {

/// A call's arguments with the result's lanes, and with halves as floats.
class Operands {
 public:
  explicit Operands(const Call& call) : call_(call) {
    for (const Expr given : call.arguments) {
      if (given.type().is_pointer()) continue;
      const Expr spread = splat(given, call.result.lanes);
      values_.push_back(spread.dtype() == float16 ? cast({float32, call.result.lanes}, spread)
                                                  : spread);
    }
  }

  Expr operator[](std::size_t index) const { return values_[index]; }
  [[nodiscard]] Expr with(Op op) const { return builder().apply(op, values_of(values_)); }
  /// Gives a second result, through the last argument.
  void also(Expr value) const { store(call_.arguments.back(), cast(call_.pointee, value)); }

 private:
  const Call& call_;
  Exprs values_;
};

using In = const Operands&;

Expr by_magnitude(Expr if_first_larger, Expr if_second_larger, Expr if_equal, In x) {
  return select(abs(x[0]) > abs(x[1]), if_first_larger,
                select(abs(x[1]) > abs(x[0]), if_second_larger, if_equal));
}

Expr ilogb(In x) {
  using Limits = std::numeric_limits<std::int32_t>;
  const Expr exponent = select(is_finite(x[0]), mathlib::frexp(x[0]).exponent - 1, Limits::max());
  return select(x[0] == 0, Limits::min(), exponent);
}

Expr logb(In x) {
  const Expr exponent = cast(x[0].type(), mathlib::frexp(x[0]).exponent - 1);
  return select(x[0] == 0, -HUGE_VAL, select(is_finite(x[0]), exponent, abs(x[0])));
}

Expr modf(In x) {
  const Expr whole = x.with(Op::Trunc);
  x.also(whole);
  return copysign(select(is_infinite(x[0]), 0, x[0] - whole), x[0]);
}

Expr fract(const Call& call) {
  const Expr x = call[0];
  const Expr whole = apply(Op::Floor, {x});
  store(call[1], whole);
  const Expr below_one = from_bits(x.type(), ir::float_bits(x.dtype(), 1) - 1);
  return select(is_infinite(x) | (x == 0), copysign(0, x), min(x - whole, below_one));
}

Expr smoothstep(In x) {
  const Expr ratio = (x[2] - x[0]) / (x[1] - x[0]);
  const Expr t =
      mathlib::fmin(mathlib::fmax(ratio, constant(ratio.type(), 0)), constant(ratio.type(), 1));
  return t * t * (3 - 2 * t);
}

class Adder {
 public:
  explicit Adder(BuiltinTable& table) : table_(table) {}

  template <class Function>
  void operator()(std::string_view name, Function function) const {
    table_[std::string(name)] = [function](const Call& call) {
      return cast(call.result, function(Operands(call)));
    };
  }

 private:
  BuiltinTable& table_;
};

void add_operations(const Adder& add) {
  const auto as = [](Op op) { return [op](In x) { return x.with(op); }; };
  for (const ir::OpInfo& each : ir::all_ops()) {
    if (each.rule == ir::Rule::Float) add(each.name, as(each.op));
  }
  add("fabs", as(Op::Abs));
  add("fmod", as(Op::Rem));
  for (const Op op : {Op::Acos, Op::Asin, Op::Atan, Op::Atan2}) {
    add(std::string(info(op).name) + "pi", [op](In x) { return x.with(op) / pi; });
  }
}

void add_exact(const Adder& add) {
  add("fdim", [](In x) { return select(x[0] <= x[1], 0, x[0] - x[1]); });
  add("fmax", [](In x) { return mathlib::fmax(x[0], x[1]); });
  add("fmin", [](In x) { return mathlib::fmin(x[0], x[1]); });
  add("maxmag", [](In x) { return by_magnitude(x[0], x[1], mathlib::fmax(x[0], x[1]), x); });
  add("minmag", [](In x) { return by_magnitude(x[1], x[0], mathlib::fmin(x[0], x[1]), x); });
  add("round", [](In x) { return mathlib::round(x[0]); });
  add("modf", modf);
  add("ilogb", ilogb);
  add("logb", logb);
  add("ldexp", [](In x) { return mathlib::ldexp(x[0], x[1]); });
  add("frexp", [](In x) {
    const mathlib::Scaled parts = mathlib::frexp(x[0]);
    x.also(parts.exponent);
    return parts.fraction;
  });
  add("remainder", [](In x) { return mathlib::remquo(x[0], x[1]).remainder; });
  add("remquo", [](In x) {
    const mathlib::Division division = mathlib::remquo(x[0], x[1]);
    x.also(division.quotient);
    return division.remainder;
  });
}

void add_approximate(const Adder& add) {
  add("rsqrt", [](In x) { return 1 / x.with(Op::Sqrt); });
  add("pown", [](In x) { return mathlib::pown(x[0], x[1]); });
  add("powr", [](In x) { return mathlib::powr(x[0], x[1]); });
  add("rootn", [](In x) { return mathlib::rootn(x[0], x[1]); });
  add("sinpi", [](In x) { return mathlib::sincospi(x[0]).sine; });
  add("cospi", [](In x) { return mathlib::sincospi(x[0]).cosine; });
  add("tanpi", [](In x) {
    const mathlib::Circle point = mathlib::sincospi(x[0]);
    return point.sine / point.cosine;
  });
  add("sincos", [](In x) {
    x.also(x.with(Op::Cos));
    return x.with(Op::Sin);
  });
  add("lgamma_r", [](In x) {
    x.also(mathlib::gamma_sign(x[0]));
    return x.with(Op::Lgamma);
  });
}

void add_common(const Adder& add) {
  add("degrees", [](In x) { return x[0] * (180 / pi); });
  add("radians", [](In x) { return x[0] * (pi / 180); });
  add("mix", [](In x) { return apply(Op::Mad, {x[1] - x[0], x[2], x[0]}); });
  add("step", [](In x) { return select(x[1] < x[0], 0, constant(x[0].type(), 1)); });
  add("smoothstep", smoothstep);
  add("sign",
      [](In x) { return select(is_nan(x[0]), 0, select(x[0] == 0, x[0], copysign(1, x[0]))); });
}

}  // namespace

void add_maths(BuiltinTable& table) {
  const Adder add(table);
  add_operations(add);
  add_exact(add);
  add_approximate(add);
  add_common(add);

  // By way of float, these would be wrong for halves.
  table["fma"] = [](const Call& call) { return fma(call[0], call[1], call[2]); };
  table["fract"] = fract;
  table["nextafter"] = [](const Call& call) { return mathlib::nextafter(call[0], call[1]); };
  table["nan"] = [](const Call& call) { return constant(call.result, NAN); };

  // They may be less accurate, and are not.
  for (const std::string prefix : {"half_", "native_"}) {
    for (const char* name : {"cos", "exp", "exp2", "exp10", "log", "log2", "log10", "powr", "rsqrt",
                             "sin", "sqrt", "tan"}) {
      table[prefix + name] = table.at(name);
    }
    add(prefix + "divide", [](In x) { return x[0] / x[1]; });
    add(prefix + "recip", [](In x) { return 1 / x[0]; });
  }
}

}  // namespace lanefuse::clc
