#pragma once

// From the public kernel language's operands to the IR's.

#include <optional>
#include <string>
#include <string_view>

#include "lang/recorder.hpp"

namespace lanefuse::lang {

using PublicTerm = detail::recording::Term;

inline ir::Type type_of(detail::ValueType type) { return {type.element, type.lanes}; }
inline bool is_host(const PublicTerm& term) { return term.kind != PublicTerm::Kind::Variable; }
inline bool is_negative(const PublicTerm& number) {
  return number.kind == PublicTerm::Kind::Signed && static_cast<std::int64_t>(number.integer) < 0;
}

/// Empty if the host number is out of the type's range.
std::optional<ir::Bits> fitted_bits(DType type, const PublicTerm& number);
std::string spell(const PublicTerm& number);

/// Converts, and fills the lanes from a scalar. Throws OverflowError if a number does not fit.
Expr as_type(ir::Type type, const PublicTerm& term);
Expr as_type(ir::Type type, Expr value);

ir::Op op_named(std::string_view name);
/// Throws TypeError unless `combine` suits `type`.
ir::Combine checked_combine(std::string_view operation, Combine combine, ir::Type type);

}  // namespace lanefuse::lang
