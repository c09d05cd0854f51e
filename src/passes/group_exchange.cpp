#include "passes/group_exchange.hpp"

#include <algorithm>

#include "ir/evaluate.hpp"
#include "passes/emulation.hpp"
#include "passes/fold_in_halves.hpp"

namespace lanefuse::passes {

using namespace lang;
using ir::Combine;
using ir::Op;

namespace {

Expr local_size(int dimension) { return query(Op::LocalSize, int32, dimension); }

Expr neutral(Combine combine, DType type) {
  switch (combine) {
    case Combine::Add: return is_floating(type) ? constant(type, -0.0) : constant(type, 0);
    case Combine::Mul: return constant(type, 1);
    case Combine::Min: return from_bits(type, ir::highest_bits(type));
    case Combine::Max: return from_bits(type, ir::lowest_bits(type));
    case Combine::And: return constant(type, -1);
    default: return constant(type, 0);
  }
}

}  // namespace

Expr index_in_group() {
  const auto id = [](int dimension) { return query(Op::LocalId, int32, dimension); };
  return (id(2) * local_size(1) + id(1)) * local_size(0) + id(0);
}

GroupExchange::GroupExchange(const ir::Region& body, int max_group_size, bool votes)
    : width_(builder().function().subgroup_size),
      item_(index_in_group()),
      items_(local_size(0) * local_size(1) * local_size(2)) {
  const ir::Function& kernel = builder().function();
  ir::walk(body, [&](const ir::Instruction& each) {
    if (!has(each.op, ir::Convergent) || each.op == Op::Barrier) return;
    value_bytes_ = std::max(value_bytes_, each.result().type.bytes(kernel.address_bits));
  });
  if (value_bytes_ > 0) {
    const auto [x, y, z] = kernel.group_size;
    const std::int64_t items = x != 0 ? x * y * z : max_group_size;
    values_ = allocate(ir::Space::Local, uint8, items * value_bytes_, "lanes");
  }
  if (!votes) return;
  votes_ = allocate(ir::Space::Local, uint32, 1, "votes");
  votes_seen_.emplace(constant(uint32, 0));
  if_(item_ == 0, [&] { store(votes_, constant(uint32, 0)); });
  barrier();
}

Expr GroupExchange::any(Expr is_running) const {
  if_(is_running, [&] { atomic(Combine::Add, votes_, constant(uint32, 1)); });
  barrier();
  const Expr before = votes_seen_->get();
  const Expr now = load(uint32, votes_);
  votes_seen_->set(now);
  barrier();
  return now != before;
}

Expr GroupExchange::place(Expr item) const {
  return builder().ptr_add(values_.value(), min(item, items_ - 1).value(), value_bytes_);
}

Expr GroupExchange::subgroup_operation(const ir::Instruction& instruction, Expr is_running) const {
  const Expr given = instruction.operands[0];
  const ir::Type type = given.type();
  const Expr first = item_ & -width_;
  Expr result;
  if (instruction.op == Op::SubgroupReduce) {
    const Combine combine = instruction.attributes.combine;
    const Expr nothing = neutral(combine, type.element);
    store(place(item_), select(is_running, given, nothing));
    barrier();
    Exprs lanes(width_);
    for (int k = 0; k < width_; ++k) {
      lanes[k] = select(first + k < items_, load(type, place(first + k)), nothing);
    }
    const auto join = [&](Expr a, Expr b) { return apply(ir::combining_op(combine), {a, b}); };
    result = fold_in_halves(lanes, join);
  } else {
    store(place(item_), given);
    barrier();
    const Expr asked = instruction.operands[1];
    const Expr lane = (instruction.op == Op::Rotate ? item_ + asked : asked) & (width_ - 1);
    result = load(type, place(first + lane));
  }
  barrier();
  return result;
}

}  // namespace lanefuse::passes
