#include "devices/check/item.hpp"

#include <algorithm>
#include <cstdio>

#include "backend/print.hpp"
#include "devices/check/accesses.hpp"
#include "devices/check/faults.hpp"
#include "support/fail.hpp"

namespace lanefuse::check {

namespace {

using ir::Bits;
using ir::Op;

constexpr std::int64_t steps_per_turn = 1 << 14;

/// What depends on an unset condition, lane number or offset is wholly unset.
inline Cell chosen_by(const Step& step, const Cell& chooser, const Cell& value) {
  if (!chooser.shadow.is_unset()) [[likely]]
    return {value.bits, value.shadow};
  return {value.bits, chooser.shadow.spread_to(first_bytes(itemsize(step.operation.to)))};
}

/// The steps that touch nothing but the item's own cells.
class Interpreter {
 public:
  Interpreter(const Group& group, const Item& item)
      : group_(group), item_(item), cells_(item.cells) {}

  void vector(const Step& step) const {
    for (Slot k = 0; k < step.lanes; ++k) {
      cells_[step.result + k] = step.apply(a(step, k), b(step, k), c(step, k));
    }
  }

  void move(const Step& step) const {
    for (Slot k = 0; k < step.lanes; ++k) cells_[step.result + k] = cells_[step.a + k];
  }

  void select(const Step& step) const {
    for (Slot k = 0; k < step.lanes; ++k) {
      const Cell& condition = a(step, k);
      cells_[step.result + k] =
          chosen_by(step, condition, condition.bits != 0 ? b(step, k) : c(step, k));
    }
  }

  void ptr_add(const Step& step) const {
    for (Slot k = 0; k < step.lanes; ++k) {
      const Bits index = step.function(b(step, k).bits, 0, 0);
      const Bits distance = index * step.immediate;
      const Cell moved = {group_.memory.wrap(a(step, k).bits + distance), a(step, k).shadow};
      cells_[step.result + k] = chosen_by(step, b(step, k), moved);
      // Vectorised code also works out the addresses of lanes that are idle.
      const std::uint32_t extent = step.source->attributes.extent;
      if (extent != 0 && index >= extent && !group_.program.kernel.per_group &&
          !cells_[step.result + k].shadow.is_unset()) {
        fault_index(group_, step, moved, static_cast<std::int64_t>(index));
      }
    }
  }

  void to_pointer(const Step& step) const {
    for (Slot k = 0; k < step.lanes; ++k) {
      cells_[step.result + k] = group_.memory.as_pointer(a(step, k));
    }
  }

  void bitcast(const Step& step) const {
    const int from_bytes = itemsize(step.operation.from);
    const int to_bytes = itemsize(step.operation.to);
    if (from_bytes == to_bytes) return move(step);
    std::fill_n(cells_ + step.result, step.lanes, Cell{});
    for (int at = 0; at < step.lanes * to_bytes; ++at) {
      const Cell& from = cells_[step.a + at / from_bytes];
      Cell& to = cells_[step.result + at / to_bytes];
      to.bits |= (from.bits >> (8 * (at % from_bytes)) & 0xff) << (8 * (at % to_bytes));
      if ((from.shadow.unset() >> (at % from_bytes) & 1) == 0) continue;
      to.shadow = from.shadow.spread_to(to.shadow.unset() | 1U << (at % to_bytes));
    }
  }

  void extract(const Step& step) const {
    for (Slot k = 0; k < step.lanes; ++k) {
      const Cell& lane = b(step, k);
      cells_[step.result + k] = chosen_by(step, lane, cells_[step.a + lane.bits % step.immediate]);
    }
  }

  void insert(const Step& step) const {
    const Cell& lane = cells_[step.b];
    for (Slot k = 0; k < step.lanes; ++k) {
      const Slot from = k == lane.bits % step.lanes ? step.c : step.a + k;
      cells_[step.result + k] = chosen_by(step, lane, cells_[from]);
    }
  }

  void reduce(const Step& step) const {
    const Cell* first = cells_ + step.a;
    std::vector<Cell> lanes(first, first + step.source->operands[0].type.lanes);
    for (std::size_t half = lanes.size() / 2; half > 0; half /= 2) {
      for (std::size_t k = 0; k < half; ++k) lanes[k] = step.apply(lanes[k], lanes[k + half]);
    }
    cells_[step.result] = lanes[0];
  }

  void begin_life(const Step& step) const {
    const AllocationId id = item_.frame->private_memory + step.immediate;
    group_.memory.begin_life(id);
    cells_[step.result] = group_.memory.pointer_to(id);
  }

  void end_life(const Step& step) const {
    group_.memory.end_life(item_.frame->private_memory + step.immediate);
  }

  void query(const Step& step) const {
    const std::int64_t answer =
        ask(step.operation.op, static_cast<int>(step.source->attributes.imm));
    cells_[step.result] = {ir::integer_bits(step.operation.to, answer)};
  }

  void print(const Step& step) const {
    const std::vector<ir::Value>& operands = step.source->operands;
    std::vector<ir::Type> types(operands.size());
    std::ranges::transform(operands, types.begin(), &ir::Value::type);
    const std::string text =
        backend::printed_text(step.source->attributes.text, types, [&](std::size_t i, int lane) {
          const Slot first = group_.program.slots.slot_of[operands[i].id];
          return cells_[first + lane].bits;
        });
    std::fwrite(text.data(), 1, text.size(), stdout);
  }

  [[nodiscard]] bool condition(const Step& step) const {
    const Cell& value = cells_[step.a];
    if (value.shadow.is_unset()) fault_unset(group_, step, value.shadow, "decides a branch");
    return value.bits != 0;
  }

 private:
  [[nodiscard]] const Cell& a(const Step& step, Slot k) const {
    return cells_[step.a + k * step.stride_a];
  }
  [[nodiscard]] const Cell& b(const Step& step, Slot k) const {
    return cells_[step.b + k * step.stride_b];
  }
  [[nodiscard]] const Cell& c(const Step& step, Slot k) const {
    return cells_[step.c + k * step.stride_c];
  }

  [[nodiscard]] std::int64_t ask(Op op, int d) const {
    const backend::Grid& grid = group_.grid;
    switch (op) {
      case Op::GlobalId: return grid.offset[d] + group_.id[d] * grid.local[d] + item_.local_id[d];
      case Op::LocalId: return item_.local_id[d];
      case Op::GroupId: return group_.id[d];
      case Op::GlobalSize: return grid.global[d];
      case Op::LocalSize: return grid.local[d];
      case Op::GroupCount: return group_.count[d];
      case Op::GlobalOffset: return grid.offset[d];
      case Op::Dimensions: return grid.dimensions;
      case Op::LaneId: return item_.index_in_group % group_.subgroup_size;
      case Op::SubgroupId: return item_.index_in_group / group_.subgroup_size;
      case Op::SubgroupSize: return group_.subgroup_size;
      default: bug("a query that the check device does not know");
    }
  }

  const Group& group_;
  const Item& item_;
  Cell* cells_;
};

}  // namespace

std::int64_t resume(const Group& group, Item& item) {
  using State = Item::State;
  const Interpreter run(group, item);
  const Step* const steps = group.program.steps.data();
  Cell* const cells = item.cells;
  std::int64_t taken = 0;
  std::int64_t turn = steps_per_turn;
  const auto stop = [&](State state, const Step* at) {
    item.state = state;
    item.step = at;
    return taken;
  };
  group.ordering.switch_to(item.index_in_group);
  for (const Step* next = item.step;;) {
    const Step& step = *next++;
    taken += step.weight;
    switch (step.code) {
      case Code::Scalar:
        cells[step.result] = step.apply(cells[step.a], cells[step.b], cells[step.c]);
        break;
      case Code::Vector: run.vector(step); break;
      case Code::Copy: cells[step.result] = cells[step.a]; break;
      case Code::Move: run.move(step); break;
      case Code::Select: run.select(step); break;
      case Code::PtrAdd: run.ptr_add(step); break;
      case Code::ToPointer: run.to_pointer(step); break;
      case Code::Bitcast: run.bitcast(step); break;
      case Code::Extract: run.extract(step); break;
      case Code::Insert: run.insert(step); break;
      case Code::Reduce: run.reduce(step); break;
      case Code::Load: load(group, item, step); break;
      case Code::Store: store(group, item, step); break;
      case Code::Atomic:
        // An item that changed nothing may be waiting for another, so its turn ends with the round.
        if (!atomic(group, item, step)) turn = 0;
        break;
      case Code::Fence:
        group.ordering.fence(step.source->attributes.order, step.source->attributes.scope);
        break;
      case Code::BeginLife: run.begin_life(step); break;
      case Code::EndLife: run.end_life(step); break;
      case Code::Query: run.query(step); break;
      case Code::Print: run.print(step); break;
      case Code::Jump: next = steps + step.immediate; break;
      case Code::JumpIf:
        if (run.condition(step)) next = steps + step.immediate;
        break;
      case Code::JumpUnless:
        if (!run.condition(step)) next = steps + step.immediate;
        break;
      case Code::Repeat:
        ++cells[step.a].bits;
        item.repeated = std::min(item.repeated, step.b);
        next = steps + step.immediate;
        if (taken >= turn) return stop(State::Ready, next);
        break;
      case Code::Barrier: return stop(State::AtBarrier, &step);
      case Code::Subgroup: return stop(State::AtSubgroupOperation, &step);
      case Code::Return:
      case Code::End: return stop(State::Finished, &step);
    }
  }
}

}  // namespace lanefuse::check
