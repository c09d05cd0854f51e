#pragma once

// What the operations that select or replace elements have in common.

#include "api/handles.hpp"

namespace lanefuse::ops {

/// The view that a list of subscripts makes.
struct Selection {
  Shape shape;
  graph::IndexMap map;
  /// For each subscript, how many axes of the view come before its own.
  std::vector<int> first_axes;
};

Selection select(const api::Call& call, const Shape& source,
                 const std::vector<Subscript>& subscripts);

/// `shape` with `extents` in place of `count` axes from `axis` on.
Shape spliced(Shape shape, int axis, int count, const Shape& extents);
api::Value flattened(api::Value x);

/// Throws unless the indices are integers on the device of `source`.
api::Value index_array(const api::Call& call, const api::Value& source, const Input& indices);
/// `source` with the axes of `positions` in place of `axis`.
api::Value take_positions(const api::Call& call, api::Value source, api::Value positions, int axis,
                          bool in_range = false);

/// What is to be stored in `destination`, converted to its type.
api::Value update_values(const api::Call& call, const api::Value& destination, Operand& given);
/// Broadcasts values to the shape that they replace. As in NumPy, they may have further leading
/// axes of extent 1.
api::Value fit_values(const api::Call& call, api::Value values, const Shape& shape);

}  // namespace lanefuse::ops
