#include "passes/subgroup_layout.hpp"

#include "passes/rebuild.hpp"
#include "support/integers.hpp"

namespace lanefuse::passes {

using namespace lang;
using ir::Op;

namespace {

Expr local_size(int dimension) { return query(Op::LocalSize, int32, dimension); }

}  // namespace

int SubgroupLayout::max_subgroups() const {
  if (group_size[0] != 0) return fixed_count(0) * fixed_count(1) * fixed_count(2);
  return by_rows ? max_group_size : ceil_div(max_group_size, width);
}

int SubgroupLayout::fixed_count(int dimension) const {
  const auto [x, y, z] = group_size;
  if (dimension == 0) return ceil_div(by_rows ? x : std::int64_t{x} * y * z, width);
  return by_rows ? group_size[dimension] : 1;
}

Expr SubgroupLayout::existing(int dimension) {
  if (builder().function().whole_groups) return local_size(dimension);
  const auto ask = [&](Op op) { return query(op, index_type(), dimension); };
  const Expr size = ask(Op::LocalSize);
  return cast(int32, min(size, ask(Op::GlobalSize) - ask(Op::GroupId) * size));
}

Expr SubgroupLayout::number(const Point& origin) const {
  const Expr per_row = (local_size(0) + (width - 1)) / width;
  return (origin[2] * local_size(1) + origin[1]) * per_row + origin[0] / width;
}

void SubgroupLayout::for_each(FunctionRef<void(const Point&)> body) const {
  const auto along = [&](int dimension, FunctionRef<void(Expr)> inner) {
    if (fixed_count(dimension) == 1) return inner(constant(int32, 0));
    const Expr end = by_rows ? existing(dimension) : local_size(0) * local_size(1) * local_size(2);
    for_(0, end, dimension == 0 ? width : 1, inner);
  };
  along(2, [&](Expr z) { along(1, [&](Expr y) { along(0, [&](Expr x) { body({x, y, z}); }); }); });
}

}  // namespace lanefuse::passes
