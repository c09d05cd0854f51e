#include "lang/terms.hpp"

#include <algorithm>
#include <cmath>

#include "ir/evaluate.hpp"

namespace lanefuse::lang {

using Kind = PublicTerm::Kind;

std::optional<ir::Bits> fitted_bits(DType type, const PublicTerm& number) {
  if (is_floating(type)) {
    const DType integer = number.kind == Kind::Signed ? int64 : uint64;
    const ir::Bits bits = number.kind == Kind::Real
                              ? ir::float_bits(type, number.real)
                              : ir::cast_function(integer, type)(number.integer, 0, 0);
    if (std::isinf(ir::float_value(type, bits)) && !std::isinf(number.real)) return std::nullopt;
    return bits;
  }
  ensure(number.kind != Kind::Real, "a floating number where an integer is due");
  const auto value = static_cast<std::int64_t>(number.integer);
  const bool fits = is_negative(number) ? value >= ir::integer_value(type, ir::lowest_bits(type))
                                        : number.integer <= ir::highest_bits(type);
  if (!fits) return std::nullopt;
  return ir::integer_bits(type, value);
}

std::string spell(const PublicTerm& number) {
  if (number.kind == Kind::Real) return fmt::format("{}", number.real);
  return is_negative(number) ? std::to_string(static_cast<std::int64_t>(number.integer))
                             : std::to_string(number.integer);
}

Expr as_type(ir::Type type, const PublicTerm& term) {
  if (!is_host(term)) return as_type(type, read(term.variable));
  const std::optional<ir::Bits> bits = fitted_bits(type.element, term);
  if (!bits) {
    Recorder::current().refuse<OverflowError>(
        "the number {} does not fit {}, the type it is used with; lf::cast the Val to a wider type",
        spell(term), to_string(type.element));
  }
  return from_bits(type, *bits);
}

Expr as_type(ir::Type type, Expr value) {
  const Expr converted = cast(type.with_lanes(value.type().lanes), value);
  return converted.type() == type ? converted
                                  : builder().emit(ir::Op::Splat, type, {converted.value()});
}

ir::Op op_named(std::string_view name) {
  const std::span ops = ir::all_ops();
  const auto found = std::ranges::find(ops, name, &ir::OpInfo::name);
  ensure(found != ops.end(), "the headers name an operation that this library lacks");
  return found->op;
}

ir::Combine checked_combine(std::string_view operation, Combine combine, ir::Type type) {
  static_assert(static_cast<int>(Combine::Xor) == static_cast<int>(ir::Combine::Xor));
  const auto converted = static_cast<ir::Combine>(combine);
  if (combine >= Combine::And ? type.is_float() : type.is_bool()) {
    Recorder::current().refuse<TypeError>("{} cannot {} values of type {}", operation,
                                          info(ir::combining_op(converted)).name,
                                          to_string(type.element));
  }
  return converted;
}

}  // namespace lanefuse::lang
