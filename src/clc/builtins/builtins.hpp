#pragma once

// OpenCL C's built-in functions. Clang has already chosen the overload and converted the arguments.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "clc/values.hpp"

namespace lanefuse::clc {

struct Call {
  lang::Exprs arguments;
  /// Not meaningful if it returns nothing.
  ir::Type result;
  /// What its last pointer points at.
  ir::Type pointee;
  /// Its only argument, if that is an integer known at compile time.
  std::optional<std::int64_t> only_constant;

  [[nodiscard]] Expr operator[](std::size_t index) const { return arguments[index]; }
  /// An argument with as many lanes as the result, for overloads that mix scalars and vectors.
  [[nodiscard]] Expr spread(std::size_t index) const {
    return splat(arguments[index], result.lanes);
  }
};

/// Gives no value if the function returns none.
using Builtin = std::function<Expr(const Call&)>;

/// Null if there is no such function.
const Builtin* find_builtin(std::string_view name);

/// Whether it gives an id or an extent of the launch, and can do so in any integer type.
bool is_launch_query(std::string_view name);

// Each family, in the file of its name.
using BuiltinTable = std::unordered_map<std::string, Builtin>;
void add_conversions(BuiltinTable& table);
void add_geometric(BuiltinTable& table);
void add_integer(BuiltinTable& table);
void add_maths(BuiltinTable& table);
void add_memory(BuiltinTable& table);
void add_relational(BuiltinTable& table);
void add_work_item(BuiltinTable& table);

}  // namespace lanefuse::clc
