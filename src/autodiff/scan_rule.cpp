// With y[t] = y[t-1] + x[t] for any operator +, the whole cotangent of y[t] is its own plus A[t]
// times that of y[t+1], where A[t] holds the derivatives of y[t+1] by y[t]. That recurrence is a
// scan of affine maps from the end of the line. Nothing is divided, so zeros do no harm.

#include <algorithm>

#include "autodiff/rules.hpp"
#include "sparse/building_blocks.hpp"

namespace lanefuse::autodiff {

using namespace graph;

namespace {

/// Composes maps v -> A v + b of `order` numbers. A tuple is the rows of A, each followed by its b.
ReducerRef affine_maps(std::size_t order, DType type) {
  const std::size_t width = order + 1;
  Reducer reducer{
      .name = "grad_scan", .types = std::vector(order * width, type), .commutative = false};
  for (std::size_t k = 0; k < order * width; ++k)
    reducer.neutral.push_back(ir::float_bits(type, k / width == k % width ? 1 : 0));
  reducer.combine = reducer.append = builtin_function(
      "compose_affine", std::vector(2 * order * width, type), [&](std::span<const lang::Expr> x) {
        const auto earlier = x.first(order * width);
        const auto later = x.last(order * width);
        lang::Exprs composed;
        for (std::size_t k = 0; k < order * width; ++k) {
          const auto row = later.subspan(k / width * width);
          const std::size_t column = k % width;
          lang::Expr total = row[0] * earlier[column];
          for (std::size_t j = 1; j < order; ++j)
            total = total + row[j] * earlier[j * width + column];
          composed.push_back(column == order ? total + row[order] : total);
        }
        return composed;
      });
  return std::make_shared<Reducer>(std::move(reducer));
}

Values scan_from_end(const ReducerRef& reducer, Values parts, int axis) {
  for (Value& part : parts) part = flipped(std::move(part), axis);
  parts = scan(reducer, std::move(parts), axis);
  for (Value& part : parts) part = flipped(std::move(part), axis);
  return parts;
}

/// The operator, applied to each result but the last and to the input that follows it.
Entry single_steps(const Entry& entry) {
  const Scan& how = *entry.node->as<Scan>();
  const std::int64_t count = entry.node->shape[how.axis] - 1;
  Values operands;
  operands.reserve(2 * entry.inputs.size());
  for (int part = 0; part < std::ssize(entry.inputs); ++part)
    operands.push_back(narrow({entry.node, part}, how.axis, 0, count));
  for (const Value& input : entry.inputs) operands.push_back(narrow(input, how.axis, 1, count));
  return {map({how.reducer->append}, operands).front().node, operands};
}

/// The cotangent of each floating part of the results, including what later ones pass back to it.
Values whole_cotangents(const Call& call, const Entry& entry, const Entry& steps,
                        const Values& cotangents) {
  const int axis = entry.node->as<Scan>()->axis;
  const std::vector<DType>& types = entry.node->types;
  std::vector<int> floats;
  DType wide = float32;
  for (int part = 0; part < std::ssize(types); ++part) {
    if (!is_floating(types[part])) continue;
    floats.push_back(part);
    wide = std::max(wide, types[part]);
  }
  Values maps;
  maps.reserve(floats.size() * (floats.size() + 1));
  for (const int row : floats) {
    for (const int column : floats) {
      Values unit(types.size());
      unit[column] = sparse::filled_like(steps.inputs.front(), 1, types[column]);
      Value slope = or_zeros(input_cotangent(call, steps, row, unit), steps.inputs[row]);
      maps.push_back(placed(cast(std::move(slope), wide), axis, 0, entry.node->shape[axis]));
    }
    maps.push_back(cast(or_zeros(cotangents[row], entry.inputs[row]), wide));
  }
  maps = scan_from_end(affine_maps(floats.size(), wide), std::move(maps), axis);
  Values whole(types.size());
  for (std::size_t k = 0; k < floats.size(); ++k)
    whole[floats[k]] = cast(maps[(k + 1) * (floats.size() + 1) - 1], types[floats[k]]);
  return whole;
}

}  // namespace

void scan_rule(Backward& backward, const Entry& entry, const Values& cotangents) {
  const auto& [axis, reducer] = *entry.node->as<Scan>();
  if (reducer->native == ir::Combine::Add)
    return backward.add(entry.inputs.front(), scan_from_end(reducer, cotangents, axis).front());

  const Entry steps = single_steps(entry);
  const Values whole = whole_cotangents(backward.call(), entry, steps, cotangents);
  Values of_steps = whole;
  for (Value& part : of_steps) {
    if (part.node) part = narrow(part, axis, 1, entry.node->shape[axis] - 1);
  }
  const int parts = static_cast<int>(whole.size());
  for (int part = 0; part < parts; ++part) {
    const Value& x = entry.inputs[part];
    if (!backward.wants(x)) continue;
    backward.add_slice(x, axis, 0, narrow(whole[part], axis, 0, 1));
    backward.add_slice(x, axis, 1, input_cotangent(backward.call(), steps, parts + part, of_steps));
  }
}

}  // namespace lanefuse::autodiff
