#pragma once

// Making nodes. Callers have checked shapes, types and devices. Whatever needs no kernel is settled
// here: empty results, views of evaluated arrays, and views that change nothing.

#include "array/node.hpp"

namespace lanefuse::graph {

Value data(Storage storage, Shape shape, DType type, runtime::Context& context);
Value placeholder(Shape shape, DType type, runtime::Context& context);
Value constant(ir::Bits bits, Shape shape, DType type, runtime::Context& context);
Value iota(std::int64_t count, DType type, runtime::Context& context);

Values map(Map operation, Values inputs);
Value cast(Value input, DType type);
/// The same elements, densely stored once evaluated.
Value copy(Value input);

Value view(Value input, Shape shape, IndexMap map);
Value reshape(Value input, Shape shape);
Value broadcast(Value input, const Shape& shape);
Value permute(Value input, const std::vector<int>& order);
/// `count` positions along `axis`, from `first` by `step`.
Value narrow(Value input, int axis, std::int64_t first, std::int64_t count, std::int64_t step = 1);

Value concat(Values parts, int axis);
Value gather(Value source, Value indices, int axis, bool in_range = false);
Values reduce(ReducerRef reducer, Values inputs, AxisSet axes);
Values scan(ReducerRef reducer, Values inputs, int axis);
/// There is at least one key and one bin. A histogram that counts has no `values`.
Values histogram(Histogram how, Values destinations, Value keys, Values values);
Values sort(Sort how, Value keys);
/// `type` is the operands', or float32 for float16 ones.
Value product(Value left, Value right, DType type);
Value expand(Expand format, Shape shape, Value values, Value row_starts, Value columns);
Value update(Value destination, IndexMap region, Value values);

}  // namespace lanefuse::graph
