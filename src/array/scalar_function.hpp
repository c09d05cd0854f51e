#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lang/expr.hpp"
#include "support/hash.hpp"

namespace lanefuse::graph {

/// What an element-wise operation does to one element. Templates inline it.
struct ScalarFunction {
  ir::Function code;
  /// Equal for functions that generate the same kernel.
  Digest identity;
  /// Roughly the machine instructions that one copy takes.
  int size = 0;
  /// It may loop or print, so it must not run on the filler values of positions out of range.
  bool needs_guard = false;

  [[nodiscard]] const std::string& name() const { return code.name; }
};

using ScalarFunctionRef = std::shared_ptr<const ScalarFunction>;
using ScalarBody = FunctionRef<lang::Exprs(std::span<const lang::Expr>)>;

ScalarFunctionRef make_function(ir::Function code);
ScalarFunctionRef record_function(std::string_view name, std::span<const DType> parameters,
                                  ScalarBody body);
/// Recorded once for each name and list of types, so the name must determine the body.
ScalarFunctionRef builtin_function(std::string_view name, std::span<const DType> parameters,
                                   ScalarBody body);

/// How a reduction joins two tuples of `types`.
struct Reducer {
  std::string name;
  std::vector<DType> types;
  std::vector<ir::Bits> neutral;
  /// From the parts of a and then of b, to the parts of the result.
  ScalarFunctionRef combine;
  /// The same where b is known to come from later positions than a, which can be cheaper.
  ScalarFunctionRef append;
  /// Set when devices can do it across a subgroup themselves.
  std::optional<ir::Combine> native;
  /// `combine` may take its operands in either order.
  bool commutative = true;

  /// Any work-item may visit positions in any order.
  [[nodiscard]] bool is_order_free() const { return commutative && append == combine; }
};

using ReducerRef = std::shared_ptr<const Reducer>;

}  // namespace lanefuse::graph
