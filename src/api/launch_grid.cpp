#include "api/launch_grid.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include <fmt/ranges.h>

#include "passes/grouping.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::api {

namespace {

using Triple = std::array<std::int64_t, 3>;

/// Leaves room for ids and their sums in 64 bits.
constexpr std::int64_t largest_extent = std::int64_t{1} << 61;
/// GPUs allow few items in a group's last dimension.
constexpr std::int64_t deepest_default_group = 64;

/// Overwrites the start of `values` with those that were given.
void take(Triple& values, std::string_view name, const Extents& given, int dimensions,
          std::int64_t least) {
  if (given.dimensions == 0) return;
  if (given.dimensions != dimensions) {
    fail<InvalidArgument>(".{} has {} dimensions and .global has {}; give them the same number",
                          name, given.dimensions, dimensions);
  }
  for (int d = 0; d < dimensions; ++d) {
    values[d] = given.values[d];
    if (values[d] >= least && values[d] <= largest_extent) continue;
    fail<InvalidArgument>(".{} is {} in dimension {}, and must be from {} to 2^61", name, values[d],
                          d, least);
  }
}

Triple covering_group(const Triple& global, std::int64_t items) {
  Triple local = {};
  for (int d = 0; d < 3; ++d) {
    const auto covering = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(global[d]));
    local[d] = std::min({items, covering, d == 2 ? deepest_default_group : items});
    items /= local[d];
  }
  return local;
}

/// The largest divisor of `extent` up to `most`, a multiple of `subgroup` if there is one.
std::int64_t best_divisor(std::int64_t extent, std::int64_t most, std::int64_t subgroup) {
  const std::int64_t step = extent % subgroup == 0 && subgroup <= most ? subgroup : 1;
  std::int64_t divisor = std::max<std::int64_t>(std::min(extent, most) / step, 1) * step;
  while (extent % divisor != 0) divisor -= step;
  return divisor;
}

Triple dividing_group(const Triple& global, std::int64_t items, int subgroup) {
  Triple local = {};
  for (int d = 0; d < 3; ++d) {
    const std::int64_t most = d == 2 ? std::min(items, deepest_default_group) : items;
    local[d] = best_divisor(global[d], most, d == 0 ? subgroup : 1);
    items /= local[d];
  }
  return local;
}

std::int64_t largest_answer(ir::Op op, const backend::Grid& grid, int d) {
  switch (op) {
    case ir::Op::GlobalId: return grid.offset[d] + grid.global[d] - 1;
    case ir::Op::GlobalSize: return grid.global[d];
    case ir::Op::GlobalOffset: return grid.offset[d];
    case ir::Op::GroupId: return (grid.global[d] - 1) / grid.local[d];
    case ir::Op::GroupCount: return ceil_div(grid.global[d], grid.local[d]);
    default: return 0;
  }
}

[[noreturn]] void too_large(ir::Op op, int dimension, std::int64_t answer) {
  fail<InvalidArgument>(
      "{0}({1}) would reach {2}, too much for 32 bits; use {0}<int64_t>({1}), "
      "or size_t in OpenCL C",
      info(op).name, dimension, answer);
}

}  // namespace

GridRules::GridRules(const ir::Function& kernel, DefaultGroup default_group)
    : required_group_(kernel.group_size),
      required_subgroup_(kernel.subgroup_size),
      requires_whole_groups_(kernel.whole_groups),
      divides_by_default_(kernel.whole_groups || (default_group == DefaultGroup::Dividing &&
                                                  passes::sees_groups(kernel))) {
  ir::walk(kernel.body, [&](const ir::Instruction& instruction) {
    if (info(instruction.op).rule != ir::Rule::Query) return;
    const Query query{instruction.op, instruction.result().type.element,
                      static_cast<int>(instruction.attributes.imm)};
    if (std::ranges::find(queries_, query) == queries_.end()) queries_.push_back(query);
  });
}

backend::Grid GridRules::resolve(const LaunchOptions& options, const backend::Traits& traits,
                                 int max_group_size) const {
  backend::Grid grid{.dimensions = options.global.dimensions};
  if (grid.dimensions < 1 || grid.dimensions > 3) {
    fail<InvalidArgument>("it needs the number of work-items, as in {{.global = {{n}}}}");
  }
  take(grid.global, "global", options.global, grid.dimensions, 0);
  take(grid.offset, "offset", options.offset, grid.dimensions, 0);
  choose_group(grid, options.local, traits, max_group_size);
  if (requires_whole_groups_) require_whole_groups(grid);
  require_wide_enough_ids(grid);
  return grid;
}

void GridRules::choose_group(backend::Grid& grid, const Extents& local,
                             const backend::Traits& traits, int max_group_size) const {
  take(grid.local, "local", local, grid.dimensions, 1);
  if (required_group_[0] != 0) {
    const Triple required = {required_group_[0], required_group_[1], required_group_[2]};
    if (local.dimensions != 0 && grid.local != required) {
      fail<InvalidArgument>(".local is {}, and the kernel requires {}; leave it out",
                            fmt::join(grid.local, " x "), fmt::join(required, " x "));
    }
    grid.local = required;
  } else if (local.dimensions == 0) {
    const int wanted = std::max(traits.preferred_group_size, required_subgroup_);
    const std::int64_t items = std::bit_floor<unsigned>(std::min(wanted, max_group_size));
    grid.local = divides_by_default_ ? dividing_group(grid.global, items, traits.subgroup_size)
                                     : covering_group(grid.global, items);
  }
  if (grid.local[0] > max_group_size / grid.local[1] / grid.local[2]) {
    fail<InvalidArgument>("a group of {} items is more than the {} that this kernel can have here",
                          fmt::join(std::span(grid.local).first(grid.dimensions), " x "),
                          max_group_size);
  }
}

void GridRules::require_whole_groups(const backend::Grid& grid) {
  for (int d = 0; d < 3; ++d) {
    if (grid.global[d] % grid.local[d] == 0 && grid.offset[d] == 0) continue;
    fail<InvalidArgument>(
        "the kernel is marked whole_groups, so the group size must divide .global and there can be "
        "no .offset");
  }
}

void GridRules::require_wide_enough_ids(const backend::Grid& grid) const {
  std::array<bool, 3> has_wide_id = {};
  for (const auto [op, type, d] : queries_) {
    const std::int64_t answer = largest_answer(op, grid, d);
    if (itemsize(type) == 4 && answer > static_cast<std::int64_t>(ir::highest_bits(type))) {
      too_large(op, d, answer);
    }
    has_wide_id[d] |= itemsize(type) == 8 && (op == ir::Op::GlobalId || op == ir::Op::GroupId);
  }
  // Ids that the kernel works out for itself, from 32-bit parts, would wrap.
  for (int d = 0; d < 3; ++d) {
    const std::int64_t last = largest_answer(ir::Op::GlobalId, grid, d);
    if (!has_wide_id[d] && last > std::numeric_limits<std::int32_t>::max()) {
      too_large(ir::Op::GlobalId, d, last);
    }
  }
}

}  // namespace lanefuse::api
