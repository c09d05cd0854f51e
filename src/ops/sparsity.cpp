#include "ops/sparsity.hpp"

#include <algorithm>

#include "fusion/executor.hpp"
#include "sparse/sample.hpp"
#include "sparse/zero_preserving.hpp"

namespace lanefuse::ops {

using api::Value;
using api::Values;

namespace {

/// Only matrices can be sparse, so a result with more axes has the zeros but is dense.
Value masked(Value dense, const sparse::PatternRef& pattern) {
  const Value ones = sparse::filled_like(pattern->columns(), 1, bool_);
  Value is_stored = graph::broadcast(sparse::expand({pattern, ones}), dense.shape());
  Value zeros = sparse::filled_like(dense, 0, dense.dtype());
  return sparse::step("stored_only", {std::move(is_stored), std::move(dense), std::move(zeros)},
                      [](std::span<const lang::Expr> x) { return select(x[0], x[1], x[2]); });
}

}  // namespace

Sparsity::Sparsity(std::span<const Operand* const> operands, Zeros zeros) : zeros_(zeros) {
  const auto is_sparse = [](const Operand* x) { return api::as_sparse(x->array).has_value(); };
  if (zeros == Zeros::OfFirst) operands = operands.first(1);
  if (std::ranges::none_of(operands, is_sparse)) return;
  for (const Operand* operand : operands) {
    const std::optional<sparse::Matrix> matrix = api::as_sparse(operand->array);
    operands_.push_back({matrix ? matrix->pattern : nullptr, operand->scalar.has_value()});
  }
}

Value Sparsity::apply(Value dense) const {
  return operands_.empty() ? dense : apply(Values{std::move(dense)}).front();
}

Values Sparsity::apply(Values dense) const {
  if (operands_.empty() || !keeps_zeros(*dense.front().node)) return dense;
  const graph::NodeRef map = dense.front().node;
  if (map->shape.size() > 2 && zeros_ == Zeros::Computed) return dense;
  const sparse::PatternRef pattern = common_pattern({map->shape.end()[-2], map->shape.back()});
  if (map->shape.size() > 2) return {masked(dense.front(), pattern)};
  const auto lock = fusion::lock_graphs(map->context);
  Values results = sparse::sample(map, pattern);
  for (Value& result : results) result = sparse::handle({pattern, std::move(result)});
  return results;
}

bool Sparsity::keeps_zeros(const graph::Node& map) const {
  if (zeros_ != Zeros::Computed) return true;
  if (graph::element_count(map.shape) == 0) {
    return std::ranges::all_of(operands_, [](const Kind& x) { return x.pattern || x.is_number; });
  }
  std::vector<sparse::Known> arguments(operands_.size());
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    if (operands_[k].pattern) arguments[k] = 0;
    if (operands_[k].is_number) arguments[k] = map.inputs()[k].node->as<graph::Constant>()->bits;
  }
  return sparse::gives_zero(*map.as<graph::Map>()->function, arguments);
}

sparse::PatternRef Sparsity::common_pattern(const Shape& shape) const {
  const auto how = zeros_ == Zeros::OfAny ? sparse::Merge::Intersection : sparse::Merge::Union;
  sparse::PatternRef common;
  for (const Kind& operand : operands_) {
    sparse::PatternRef own = operand.pattern;
    if (!own) continue;
    if (own->shape() != shape) {
      sparse::require_room_for_rows({"broadcast"}, shape[0], own->context());
      own = sparse::make_pattern(sparse::broadcast(own->to_host(), shape), own->context());
    }
    common = common ? common->merged(how, own) : own;
  }
  return common;
}

}  // namespace lanefuse::ops
