// Tests of floats, and choices among lanes and bits.

#include "clc/builtins/builtins.hpp"
#include "mathlib/floats.hpp"

namespace lanefuse::clc {

using namespace lang;
using ir::Op;

namespace {

Builtin over_highest_bits(Op join) {
  return [join](const Call& call) {
    Expr joined = extract(call[0], 0);
    for (int k = 1; k < call[0].type().lanes; ++k)
      joined = apply(join, {joined, extract(call[0], k)});
    return cast(call.result, joined < 0);
  };
}

Expr bitselect(const Call& call) {
  const auto bits = [&](int index) { return bitcast(unsigned_like(call.result), call[index]); };
  const Expr unset = bits(0);
  const Expr set = bits(1);
  const Expr mask = bits(2);
  return bitcast(call.result, (unset & ~mask) | (set & mask));
}

Expr permuted(Expr vector, Expr mask) {
  const int lanes = mask.type().lanes;
  return builder().emit(Op::Permute, vector.type().with_lanes(lanes),
                        {vector.value(), cast({int32, lanes}, mask).value()});
}

}  // namespace

void add_relational(BuiltinTable& table) {
  const auto unary = [&](const char* name, Expr (*test)(Expr)) {
    table[name] = [test](const Call& call) { return from_truth(call.result, test(call[0])); };
  };
  unary("isfinite", mathlib::is_finite);
  unary("isinf", mathlib::is_infinite);
  unary("isnan", is_nan);
  unary("isnormal", mathlib::is_normal);
  unary("signbit", mathlib::sign_bit);

  const auto binary = [&](const char* name, Expr (*test)(Expr, Expr)) {
    table[name] = [test](const Call& call) {
      return from_truth(call.result, test(call[0], call[1]));
    };
  };
  binary("isequal", [](Expr a, Expr b) { return a == b; });
  binary("isnotequal", [](Expr a, Expr b) { return a != b; });
  binary("isgreater", [](Expr a, Expr b) { return a > b; });
  binary("isgreaterequal", [](Expr a, Expr b) { return a >= b; });
  binary("isless", [](Expr a, Expr b) { return a < b; });
  binary("islessequal", [](Expr a, Expr b) { return a <= b; });
  binary("islessgreater", [](Expr a, Expr b) { return (a < b) | (a > b); });
  binary("isordered", [](Expr a, Expr b) { return !(is_nan(a) | is_nan(b)); });
  binary("isunordered", [](Expr a, Expr b) { return is_nan(a) | is_nan(b); });

  table["any"] = over_highest_bits(Op::Or);
  table["all"] = over_highest_bits(Op::And);
  table["bitselect"] = bitselect;
  table["select"] = [](const Call& call) { return select(selects(call[2]), call[1], call[0]); };
  table["shuffle"] = [](const Call& call) { return permuted(call[0], call[1]); };
  table["shuffle2"] = [](const Call& call) {
    const Expr from_first = permuted(call[0], call[2]);
    return select((call[2] & call[0].type().lanes) != 0, permuted(call[1], call[2]), from_first);
  };
}

}  // namespace lanefuse::clc
