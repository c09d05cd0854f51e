#include "autodiff/rules.hpp"
#include "ops/elementwise.hpp"

namespace lanefuse::autodiff {

using namespace graph;
using Arguments = std::span<const lang::Expr>;

namespace {

/// Repeats a result along the axes of `input` that were reduced.
Value unreduced(Value result, const Value& input, AxisSet axes) {
  Shape shape = input.shape();
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (axes[axis]) shape[axis] = 1;
  }
  return broadcast(reshape(std::move(result), std::move(shape)), input.shape());
}

/// A reduction is the end of a scan, whose rule takes any operator.
Values reduce_by_scanning(const Node& node, Values parts) {
  const auto& [axes, reducer] = *node.as<Reduce>();
  const std::int64_t lines = element_count(node.shape);
  const std::int64_t length = element_count(parts.front().shape()) / lines;
  for (Value& part : parts)
    part = reshape(permute(part, order_with_last(axes, part.rank())), {lines, length});
  parts = scan(reducer, std::move(parts), 1);
  for (Value& part : parts) part = reshape(narrow(std::move(part), 1, length - 1, 1), node.shape);
  return parts;
}

}  // namespace

Value ties(Value x, Value extreme) {
  return ops::apply_exactly("is_extreme", {std::move(x), std::move(extreme)}, [](Arguments in) {
    return cast(std::max(in[0].dtype(), float32), (in[0] == in[1]) | is_nan(in[0]));
  });
}

Value share_of(Value cotangent, Value tie, Value count) {
  return ops::apply_exactly("share", {std::move(cotangent), std::move(tie), std::move(count)},
                            [](Arguments in) {
                              const lang::Expr share = cast(in[2].type(), in[0]) / in[2];
                              return select(in[1] != 0, cast(in[0].type(), share), 0);
                            });
}

void reduce_rule(Backward& backward, const Entry& entry, const Values& cotangents) {
  const Reduce& how = *entry.node->as<Reduce>();
  const std::optional<ir::Combine> native = how.reducer->native;
  const Value& x = entry.inputs.front();
  if (native == ir::Combine::Add) {
    backward.add(x, unreduced(cotangents.front(), x, how.axes));
  } else if (native == ir::Combine::Min || native == ir::Combine::Max) {
    const Value tie = ties(x, unreduced({entry.node}, x, how.axes));
    backward.add(x, share_of(unreduced(cotangents.front(), x, how.axes), tie,
                             unreduced(sum_over(tie, how.axes), x, how.axes)));
  } else {
    backward.add_through(
        entry.inputs,
        [&](Values parts) { return reduce_by_scanning(*entry.node, std::move(parts)); },
        cotangents);
  }
}

}  // namespace lanefuse::autodiff
