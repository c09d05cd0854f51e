#include "array/primitives.hpp"

#include <array>

#include "array/tape.hpp"
#include "runtime/context.hpp"

namespace lanefuse::graph {

namespace {

NodeRef make_node(Primitive primitive, Shape shape, std::vector<DType> types, Values inputs,
                  runtime::Context& context) {
  const bool is_empty = element_count(shape) == 0;
  if (is_empty) {
    primitive = Data{};
    inputs.clear();
  }
  auto node = std::make_shared<Node>(std::move(primitive), std::move(shape), std::move(types),
                                     std::move(inputs), context);
  if (is_empty) {
    const Storage nothing{context.allocate(0), dense_layout(node->shape)};
    node->set_storage(std::vector(node->types.size(), nothing));
  }
  Tape::record(node, node->inputs());
  return node;
}

/// A node with one result, of its first input's type.
Value derive(Primitive primitive, Shape shape, Values inputs) {
  const DType type = inputs.front().dtype();
  runtime::Context& context = inputs.front().context();
  return {make_node(std::move(primitive), std::move(shape), {type}, std::move(inputs), context)};
}

Values results_of(const NodeRef& node) {
  Values results;
  for (int result = 0; result < std::ssize(node->types); ++result)
    results.push_back({node, result});
  return results;
}

Value rearrange(Primitive primitive, Value input, Shape shape) {
  if (const auto* fill = input.node->as<Constant>()) {
    return constant(fill->bits, std::move(shape), input.dtype(), input.context());
  }
  Value output = derive(std::move(primitive), std::move(shape), {input});
  if (input.node->is_evaluated() && !output.node->is_evaluated()) {
    const Storage& source = input.node->storage(input.result);
    if (std::optional<Layout> layout = layout_through(*output.node, source.layout)) {
      output.node->set_storage({{source.memory, std::move(*layout)}});
    }
  }
  return output;
}

/// Whether the view visits all of its source in order, at most adding or dropping axes of extent 1.
bool only_reshapes(const Shape& source, const Shape& shape, const IndexMap& map) {
  int previous = -1;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    if (shape[axis] == 1) continue;
    const auto [from, step] = map.axes[axis];
    if (step != 1 || from <= previous || shape[axis] != source[from]) return false;
    previous = from;
  }
  return element_count(shape) == element_count(source);
}

}  // namespace

Value data(Storage storage, Shape shape, DType type, runtime::Context& context) {
  auto node =
      std::make_shared<Node>(Data{}, std::move(shape), std::vector{type}, Values{}, context);
  std::vector<Storage> results;
  results.push_back(std::move(storage));
  node->set_storage(std::move(results));
  return {std::move(node)};
}

Value placeholder(Shape shape, DType type, runtime::Context& context) {
  return {make_node(Placeholder{}, std::move(shape), {type}, {}, context)};
}

Value constant(ir::Bits bits, Shape shape, DType type, runtime::Context& context) {
  return {make_node(Constant{bits}, std::move(shape), {type}, {}, context)};
}

Value iota(std::int64_t count, DType type, runtime::Context& context) {
  return {make_node(Iota{}, {count}, {type}, {}, context)};
}

Values map(Map operation, Values inputs) {
  std::vector<DType> types;
  for (const ir::Type type : operation.function->code.results) types.push_back(type.element);
  Shape shape = inputs.front().shape();
  runtime::Context& context = inputs.front().context();
  return results_of(make_node(std::move(operation), std::move(shape), std::move(types),
                              std::move(inputs), context));
}

Value cast(Value input, DType type) {
  if (input.dtype() == type) return input;
  auto function = builtin_function(
      fmt::format("to_{}", to_string(type)), std::array{input.dtype()},
      [&](std::span<const lang::Expr> x) { return lang::Exprs{lang::cast(type, x[0])}; });
  return map({std::move(function)}, {std::move(input)}).front();
}

Value copy(Value input) {
  auto function = builtin_function("copy", std::array{input.dtype()},
                                   [](std::span<const lang::Expr> x) { return lang::Exprs{x[0]}; });
  return map({std::move(function)}, {std::move(input)}).front();
}

Value view(Value input, Shape shape, IndexMap map) {
  if (only_reshapes(input.shape(), shape, map)) return reshape(std::move(input), std::move(shape));
  return rearrange(View{std::move(map)}, std::move(input), std::move(shape));
}

Value reshape(Value input, Shape shape) {
  if (input.shape() == shape) return input;
  return rearrange(Reshape{}, std::move(input), std::move(shape));
}

Value broadcast(Value input, const Shape& shape) {
  if (input.shape() == shape) return input;
  const int added = rank_of(shape) - input.rank();
  IndexMap map = IndexMap::identity(input.rank());
  for (IndexMap::Axis& axis : map.axes) axis.step = input.shape()[axis.source] == 1 ? 0 : 1;
  map.axes.insert(map.axes.begin(), added, {});
  return view(std::move(input), shape, std::move(map));
}

Value permute(Value input, const std::vector<int>& order) {
  IndexMap map = IndexMap::identity(input.rank());
  Shape shape = input.shape();
  for (int axis = 0; axis < input.rank(); ++axis) {
    map.axes[axis].source = order[axis];
    shape[axis] = input.shape()[order[axis]];
  }
  return view(std::move(input), std::move(shape), std::move(map));
}

Value narrow(Value input, int axis, std::int64_t first, std::int64_t count, std::int64_t step) {
  IndexMap map = IndexMap::identity(input.rank());
  map.origin[axis] = first;
  map.axes[axis].step = step;
  Shape shape = input.shape();
  shape[axis] = count;
  return view(std::move(input), std::move(shape), std::move(map));
}

Value concat(Values parts, int axis) {
  Value first = parts.front();
  std::erase_if(parts, [&](const Value& part) { return part.shape()[axis] == 0; });
  if (parts.size() <= 1) return parts.empty() ? first : parts.front();
  Shape shape = first.shape();
  shape[axis] = 0;
  for (const Value& part : parts) shape[axis] += part.shape()[axis];
  return derive(Concat{axis}, std::move(shape), std::move(parts));
}

Value gather(Value source, Value indices, int axis, bool in_range) {
  Shape shape = indices.shape();
  if (source.shape()[axis] == 0) {
    return constant(0, std::move(shape), source.dtype(), source.context());
  }
  return derive(Gather{axis, in_range}, std::move(shape), {std::move(source), std::move(indices)});
}

Values reduce(ReducerRef reducer, Values inputs, AxisSet axes) {
  const Shape& full = inputs.front().shape();
  runtime::Context& context = inputs.front().context();
  Shape shape;
  for (int axis = 0; axis < rank_of(full); ++axis) {
    if (!axes[axis]) shape.push_back(full[axis]);
  }
  std::vector<DType> types = reducer->types;
  if (element_count(full) == 0) {
    Values neutral;
    for (std::size_t part = 0; part < types.size(); ++part) {
      neutral.push_back(constant(reducer->neutral[part], shape, types[part], context));
    }
    return neutral;
  }
  return results_of(make_node(Reduce{axes, std::move(reducer)}, std::move(shape), std::move(types),
                              std::move(inputs), context));
}

Values scan(ReducerRef reducer, Values inputs, int axis) {
  Shape shape = inputs.front().shape();
  if (shape[axis] == 1) return inputs;
  runtime::Context& context = inputs.front().context();
  std::vector<DType> types = reducer->types;
  return results_of(make_node(Scan{axis, std::move(reducer)}, std::move(shape), std::move(types),
                              std::move(inputs), context));
}

Values histogram(Histogram how, Values destinations, Value keys, Values values) {
  Shape shape = destinations.front().shape();
  runtime::Context& context = keys.context();
  std::vector<DType> types = how.reducer->types;
  Values inputs = std::move(destinations);
  inputs.push_back(std::move(keys));
  std::ranges::move(values, std::back_inserter(inputs));
  return results_of(
      make_node(std::move(how), std::move(shape), std::move(types), std::move(inputs), context));
}

Values sort(Sort how, Value keys) {
  Shape shape = keys.shape();
  runtime::Context& context = keys.context();
  Values unmoved;
  if (how.gives_keys) unmoved.push_back(keys);
  if (how.order_type) unmoved.push_back(constant(0, shape, *how.order_type, context));
  if (shape.back() == 1) return unmoved;
  std::vector<DType> types;
  for (const Value& result : unmoved) types.push_back(result.dtype());
  return results_of(make_node(how, std::move(shape), std::move(types), {std::move(keys)}, context));
}

Value product(Value left, Value right, DType type) {
  Shape shape = left.shape();
  shape.back() = right.shape().back();
  runtime::Context& context = left.context();
  return {
      make_node(Product{}, std::move(shape), {type}, {std::move(left), std::move(right)}, context)};
}

Value expand(Expand format, Shape shape, Value values, Value row_starts, Value columns) {
  return derive(std::move(format), std::move(shape),
                {std::move(values), std::move(row_starts), std::move(columns)});
}

Value update(Value destination, IndexMap region, Value values) {
  Shape shape = destination.shape();
  if (element_count(values.shape()) == 0) return destination;
  if (only_reshapes(shape, values.shape(), region)) return reshape(std::move(values), shape);
  return derive(Update{std::move(region)}, std::move(shape),
                {std::move(destination), std::move(values)});
}

}  // namespace lanefuse::graph
