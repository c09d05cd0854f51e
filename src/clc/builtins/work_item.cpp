// Ids and extents, barriers and fences, and the copies that a group makes together.

#include <algorithm>
#include <array>

#include "clc/builtins/builtins.hpp"

namespace lanefuse::clc {

using namespace lang;
using ir::Op;

namespace {

struct LaunchQuery {
  std::string_view name;
  Op op;
  /// For a dimension that no launch has.
  int beyond;
};

constexpr std::array<LaunchQuery, 7> launch_queries = {{
    {"get_global_id", Op::GlobalId, 0},
    {"get_local_id", Op::LocalId, 0},
    {"get_group_id", Op::GroupId, 0},
    {"get_global_size", Op::GlobalSize, 1},
    {"get_local_size", Op::LocalSize, 1},
    {"get_num_groups", Op::GroupCount, 1},
    {"get_global_offset", Op::GlobalOffset, 0},
}};

Expr ask(const LaunchQuery& asked, const Call& call) {
  Expr answer = constant(call.result, asked.beyond);
  for (int d = 0; d < 3; ++d) {
    if (call.only_constant == d) return query(asked.op, call.result.element, d);
    if (call.only_constant) continue;
    answer = select(call[0] == d, query(asked.op, call.result.element, d), answer);
  }
  return answer;
}

Expr group_barrier(const Call& call) {
  constexpr int local_fence = 1;
  constexpr int global_fence = 2;
  const std::int64_t fences = call.only_constant.value_or(local_fence | global_fence);
  std::uint8_t flags = ir::AllItems;
  if ((fences & local_fence) == 0) flags |= ir::SkipsLocal;
  if ((fences & global_fence) == 0) flags |= ir::SkipsGlobal;
  builder().emit_effect(Op::Barrier, {}, {.flags = flags});
  return {};
}

Builtin fence(ir::Order order) {
  return [order](const Call& call) {
    const bool is_local = call.only_constant == 1;
    builder().emit_effect(
        Op::Fence, {}, {.order = order, .scope = is_local ? ir::Scope::Group : ir::Scope::Device});
    return Expr();
  };
}

/// The items share the elements. `stride` is that of the side in global memory.
Expr copy_together(const Call& call, Expr stride) {
  const DType index = size_type();
  Expr own = constant(index, 0);
  Expr items = constant(index, 1);
  for (int d = 0; d < 3; ++d) {
    const Expr size = query(Op::LocalSize, index, d);
    const Expr left = query(Op::GlobalSize, index, d) - query(Op::GroupId, index, d) * size;
    own = own + query(Op::LocalId, index, d) * items;
    items = items * min(size, left);
  }
  const ir::Type type = call.pointee;
  const int bytes = (type.lanes == 3 ? 4 : type.lanes) * itemsize(type.element);
  for_(own, call[2], items, [&](Expr k) {
    const auto element = [&](Expr first) -> Expr {
      const Expr place = first.type().space == ir::Space::Global ? k * stride : k;
      return builder().ptr_add(first.value(), place.value(), bytes);
    };
    const Expr value = load(type, element(call[1]), bytes);
    store(element(call[0]), value, bytes);
  });
  return constant(call.result, 1);
}

}  // namespace

bool is_launch_query(std::string_view name) {
  return std::ranges::find(launch_queries, name, &LaunchQuery::name) != launch_queries.end();
}

void add_work_item(BuiltinTable& table) {
  for (const LaunchQuery& each : launch_queries) {
    table[std::string(each.name)] = [&each](const Call& call) { return ask(each, call); };
  }
  table["get_work_dim"] = [](const Call&) { return query(Op::Dimensions, uint32); };

  table["barrier"] = group_barrier;
  table["mem_fence"] = fence(ir::Order::AcquireRelease);
  table["read_mem_fence"] = fence(ir::Order::Acquire);
  table["write_mem_fence"] = fence(ir::Order::Release);

  table["async_work_group_copy"] = [](const Call& call) {
    return copy_together(call, constant(size_type(), 1));
  };
  table["async_work_group_strided_copy"] = [](const Call& call) {
    return copy_together(call, call[3]);
  };
  table["wait_group_events"] = [](const Call&) { return group_barrier({}); };
  table["prefetch"] = [](const Call&) { return Expr(); };
}

}  // namespace lanefuse::clc
