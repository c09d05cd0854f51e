#pragma once

// Between the public Array and the graph.

#include <optional>

#include <lanefuse/array.hpp>

#include "array/node.hpp"

namespace lanefuse {

namespace sparse {
struct Matrix;
}

struct detail::ArrayAccess {
  static const graph::NodeRef& node(const Array& array) { return array.node_; }
  static int result(const Array& array) { return array.result_; }
  static graph::Value release(Array&& array) { return {std::move(array.node_), array.result_}; }
  static Array adopt(graph::Value value) {
    Array array;
    array.node_ = std::move(value.node);
    array.result_ = value.result;
    return array;
  }
};

namespace api {

using graph::Call;
using graph::Value;
using graph::Values;

/// Takes the value out of a handle, as a dense array. Throws if it has none.
Value unwrap(const Call& call, Array&& array);
inline Value unwrap(const Call& call, const Input& input) {
  return unwrap(call, std::move(input.array));
}
/// Also throws if the list is empty or its devices differ.
Values unwrap(const Call& call, Inputs& inputs);
/// Takes out what evaluation gives storage to, which for a sparse array is its stored values.
Value unwrap_stored(const Call& call, Array&& array);
/// Empty unless the array is sparse.
std::optional<sparse::Matrix> as_sparse(const Array& array);

/// Hands a value to the user. One whose graph has grown too deep is evaluated first.
Array wrap(Value value);
std::vector<Array> wrap(Values values);

void require_same_device(const Call& call, const Value& a, const Value& b);
void require_support(const Call& call, runtime::Context& context, DType type);

}  // namespace api

}  // namespace lanefuse
