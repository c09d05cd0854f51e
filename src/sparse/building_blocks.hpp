#pragma once

// The small dense graphs that sparse work is rewritten into.

#include <span>
#include <vector>

#include "array/primitives.hpp"

namespace lanefuse::sparse {

using graph::Value;
using graph::Values;
using Indices = std::vector<std::int64_t>;

/// The narrower of int32 and int64 that holds `greatest`.
DType index_type(std::int64_t greatest);
/// An evaluated array of one axis.
Value upload(std::span<const std::int64_t> indices, DType type, runtime::Context& context);
/// The inverse of `upload`.
Indices download(const Value& indices);

/// `source[indices]`: the first axis is replaced by those of `indices`, which are all in range.
Value take_rows(const Value& source, const Value& indices);
/// Repeats `value` along the axes that `shape` has after its own.
Value spread(const Value& value, const Shape& shape);
/// `number` everywhere, with the shape and device of `model`.
Value filled_like(const Value& model, std::int64_t number, DType type);

/// A step within one operation. `name` and the inputs' types must determine `formula`.
Value step(std::string_view name, Values inputs,
           FunctionRef<lang::Expr(std::span<const lang::Expr>)> formula);
/// The terms of a dot product. Those of float16 are float32.
Value terms(Value a, Value b);
/// Row-major positions in a matrix of `shape`.
Value flat_positions(const Value& rows, const Value& columns, const Shape& shape);

}  // namespace lanefuse::sparse
