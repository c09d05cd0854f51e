// The public kernel language's operations on numbers and vectors.

#include <bit>

#include "ir/evaluate.hpp"
#include "lang/terms.hpp"

namespace lanefuse::detail::recording {

using ir::Op;
using lang::as_type;
using lang::declare;
using lang::Expr;
using lang::is_host;
using lang::read;
using lang::Recorder;
using lang::type_of;

namespace {

/// To a bitwise operation a host number is a pattern, so `~3` and `0xffffffff` suit any 32 bits.
Expr as_pattern(ir::Type type, const Term& term) {
  if (is_host(term) && type.is_int()) {
    const int spare = 64 - 8 * itemsize(type.element);
    const auto value = static_cast<std::int64_t>(term.integer);
    const bool fits =
        term.integer << spare >> spare == term.integer || value << spare >> spare == value;
    if (fits) return lang::from_bits(type, ir::integer_bits(type.element, value));
  }
  return as_type(type, term);
}

/// Where a signed operand, compared as the unsigned `type`, is negative; nothing if it cannot be.
Expr negative_lanes(ir::Type type, const Term& term) {
  if (is_host(term) || !is_unsigned_integer(type.element)) return {};
  const Expr value = read(term.variable);
  return value.type().is_signed() ? as_type({bool_, type.lanes}, value < 0) : Expr();
}

Expr compare(Op op, ir::Type type, const Term& a, const Term& b) {
  Expr result = lang::apply(op, {as_type(type, a), as_type(type, b)});
  if (const Expr below = negative_lanes(type, a); below.exists()) {
    result = op == Op::Eq ? result & !below : result | below;
  }
  if (const Expr above = negative_lanes(type, b); above.exists()) {
    result = op == Op::Ne ? result | above : result & !above;
  }
  return result;
}

Expr lane_index(Expr vector, const Term& lane) {
  const int lanes = vector.type().lanes;
  if (is_host(lane) && lane.integer >= static_cast<std::uint64_t>(lanes)) {
    Recorder::current().refuse<IndexError>("a vector of {} lanes has no lane {}", lanes,
                                           lang::spell(lane));
  }
  return as_type(int32, lane);
}

}  // namespace

Variable copy(Variable from) { return declare(read(from)); }

void assign(Variable to, Variable from) { Recorder::current().write(to, read(from)); }

Variable convert(ValueType type, const Term& value) {
  return declare(as_type(type_of(type), value));
}

Variable bitcast(ValueType type, Variable value) {
  return declare(lang::bitcast(type_of(type), read(value)));
}

Variable apply(std::string_view name, ValueType type, std::initializer_list<Term> operands) {
  const Op op = lang::op_named(name);
  const ir::Rule rule = info(op).rule;
  if (rule == ir::Rule::Compare) {
    return declare(compare(op, type_of(type), operands.begin()[0], operands.begin()[1]));
  }
  std::vector<ir::Value> values;
  for (const Term& operand : operands) {
    const Expr value = rule == ir::Rule::Bitwise ? as_pattern(type_of(type), operand)
                                                 : as_type(type_of(type), operand);
    values.push_back(value.value());
  }
  return declare(lang::builder().apply(op, std::move(values)));
}

Variable select(Variable condition, Variable if_true, Variable if_false) {
  const Expr first = read(if_true);
  const Expr second = read(if_false);
  if (first.type() != second.type()) {
    Recorder::current().refuse<TypeError>(
        "select cannot choose between pointers into {} and {} memory; use if_",
        to_string(first.type().space), to_string(second.type().space));
  }
  return declare(lang::select(read(condition), first, second));
}

Variable pack(ValueType type, std::span<const Term> lanes) {
  lang::Exprs values;
  for (const Term& lane : lanes) values.push_back(as_type(type.element, lane));
  return declare(lang::pack(values));
}

Variable extract(Variable vector, const Term& lane) {
  const Expr whole = read(vector);
  return declare(lang::builder().emit(Op::Extract, whole.type().scalar(),
                                      {whole.value(), lane_index(whole, lane).value()}));
}

Variable insert(Variable vector, const Term& lane, Variable value) {
  const Expr whole = read(vector);
  return declare(
      lang::builder().emit(Op::Insert, whole.type(),
                           {whole.value(), lane_index(whole, lane).value(), read(value).value()}));
}

Variable reduce_lanes(Combine combine, Variable vector) {
  const Expr whole = read(vector);
  const ir::Type type = whole.type();
  const ir::Combine how = lang::checked_combine("reduce_lanes", combine, type);
  if (std::has_single_bit(type.lanes)) {
    return declare(
        lang::builder().emit(Op::Reduce, type.scalar(), {whole.value()}, {.combine = how}));
  }
  Expr total = lang::extract(whole, 0);
  for (int lane = 1; lane < type.lanes; ++lane) {
    total = lang::apply(ir::combining_op(how), {total, lang::extract(whole, lane)});
  }
  return declare(total);
}

}  // namespace lanefuse::detail::recording
