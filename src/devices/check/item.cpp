#include "devices/check/item.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "backend/print.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::check {

namespace {

using ir::Bits;
using ir::Op;

/// An item that spins on a flag must let the item that sets it run.
constexpr int repeats_per_turn = 1024;

template <class T>
Bits read_as(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

Bits read_bits(const std::byte* from, int bytes) {
  switch (bytes) {
    case 1: return read_as<std::uint8_t>(from);
    case 2: return read_as<std::uint16_t>(from);
    case 4: return read_as<std::uint32_t>(from);
    default: return read_as<std::uint64_t>(from);
  }
}

void write_bits(std::byte* to, Bits bits, int bytes) {
  switch (bytes) {
    case 1: std::memcpy(to, &bits, 1); return;
    case 2: std::memcpy(to, &bits, 2); return;
    case 4: std::memcpy(to, &bits, 4); return;
    default: std::memcpy(to, &bits, 8); return;
  }
}

/// The steps that need no other item.
class Interpreter {
 public:
  Interpreter(const Group& group, const Item& item)
      : group_(group), item_(item), memory_(group.memory), slots_(item.slots) {}

  void vector(const Step& step) const {
    for (Slot k = 0; k < step.lanes; ++k) {
      slots_[step.result + k] = step.function(a(step, k), b(step, k), c(step, k));
    }
  }

  void move(const Step& step) const {
    for (Slot k = 0; k < step.lanes; ++k) slots_[step.result + k] = slots_[step.a + k];
  }

  void select(const Step& step) const {
    for (Slot k = 0; k < step.lanes; ++k) {
      slots_[step.result + k] = a(step, k) != 0 ? b(step, k) : c(step, k);
    }
  }

  void ptr_add(const Step& step) const {
    const Bits scale = step.source->attributes.imm;
    for (Slot k = 0; k < step.lanes; ++k) {
      Pointer moved = pointer(step, k);
      moved.address = memory_.wrap(moved.address + step.function(b(step, k), 0, 0) * scale);
      set_pointer(step, k, moved);
    }
  }

  void to_pointer(const Step& step) const {
    for (Slot k = 0; k < step.lanes; ++k) set_pointer(step, k, memory_.pointer_at(a(step, k)));
  }

  void bitcast(const Step& step) const {
    const int from_bytes = itemsize(step.source->operands[0].type.element);
    const int to_bytes = itemsize(step.source->result().type.element);
    std::fill_n(slots_ + step.result, step.lanes, 0);
    for (Slot at = 0; at < step.lanes * to_bytes; ++at) {
      const Bits byte = (slots_[step.a + at / from_bytes] >> (8 * (at % from_bytes))) & 0xff;
      slots_[step.result + at / to_bytes] |= byte << (8 * (at % to_bytes));
    }
  }

  void extract(const Step& step) const {
    for (Slot k = 0; k < step.lanes; ++k) {
      slots_[step.result + k] = slots_[step.a + b(step, k) % step.immediate];
    }
  }

  void insert(const Step& step) const {
    move(step);
    slots_[step.result + slots_[step.b] % step.lanes] = slots_[step.c];
  }

  void reduce(const Step& step) const {
    const Bits* first = slots_ + step.a;
    std::vector<Bits> lanes(first, first + step.source->operands[0].type.lanes);
    for (std::size_t half = lanes.size() / 2; half > 0; half /= 2) {
      for (std::size_t k = 0; k < half; ++k) lanes[k] = step.function(lanes[k], lanes[k + half], 0);
    }
    slots_[step.result] = lanes[0];
  }

  void load(const Step& step) const {
    const ir::Type type = step.source->result().type;
    const int bytes = lane_bytes(type);
    for (Slot k = 0; k < step.lanes; ++k) {
      const bool active = b(step, k) != 0;
      const std::byte* from = active ? reach(step, k, Access::Kind::Read, bytes) : nullptr;
      if (type.is_pointer()) {
        set_pointer(step, k, active ? memory_.read_pointer(from) : Pointer{});
      } else {
        const Bits bits = active ? read_bits(from, bytes) : 0;
        slots_[step.result + k] = type.is_bool() ? std::min<Bits>(bits, 1) : bits;
      }
    }
  }

  void store(const Step& step) const {
    const ir::Type type = step.source->operands[1].type;
    const int bytes = lane_bytes(type);
    for (Slot k = 0; k < step.lanes; ++k) {
      if (c(step, k) == 0) continue;
      std::byte* to = reach(step, k, Access::Kind::Write, bytes);
      if (type.is_pointer()) {
        memory_.write_pointer(to, {b(step, k), slots_[step.b + step.lanes + k]});
      } else {
        write_bits(to, b(step, k), bytes);
      }
    }
  }

  /// Items take turns, so a plain update is atomic.
  void atomic(const Step& step) const {
    const Op op = step.source->op;
    const bool stores = op == Op::AtomicStore;
    const int bytes = lane_bytes((stores ? step.source->operands[1] : step.source->result()).type);
    const Access::Kind writing = stores ? Access::Kind::Write : Access::Kind::Update;
    const Access::Kind kind = op == Op::AtomicLoad ? Access::Kind::Read : writing;
    const Slot whole = step.lanes * bytes;
    std::byte* place = memory_.reach(pointer(step, 0), {kind, static_cast<int>(whole), whole});
    if (stores) return write_bits(place, b(step, 0), bytes);
    Bits* const old = slots_ + step.result;
    for (Slot k = 0; k < step.lanes; ++k) old[k] = read_bits(place + k * bytes, bytes);
    if (op == Op::Atomic) {
      const Bits operand = b(step, 0);
      const bool exchanges = step.function == nullptr;
      write_bits(place, exchanges ? operand : step.function(*old, operand, 0), bytes);
    } else if (op == Op::AtomicCas && std::equal(old, old + step.lanes, slots_ + step.b)) {
      for (Slot k = 0; k < step.lanes; ++k) write_bits(place + k * bytes, c(step, k), bytes);
    }
  }

  void query(const Step& step) const {
    const ir::Instruction& source = *step.source;
    const std::int64_t answer = ask(source.op, static_cast<int>(source.attributes.imm));
    slots_[step.result] = ir::integer_bits(source.result().type.element, answer);
  }

  void print(const Step& step) const {
    const std::vector<ir::Value>& operands = step.source->operands;
    std::vector<ir::Type> types(operands.size());
    std::ranges::transform(operands, types.begin(), &ir::Value::type);
    const std::string text =
        backend::expand_print(step.source->attributes.text, types, [&](std::size_t i, int lane) {
          const Slot first = group_.program.slot_of[operands[i].id];
          return backend::spell_lane(types[i], slots_[first + lane]);
        });
    std::fwrite(text.data(), 1, text.size(), stdout);
  }

 private:
  [[nodiscard]] Bits a(const Step& step, Slot k) const {
    return slots_[step.a + k * step.stride_a];
  }
  [[nodiscard]] Bits b(const Step& step, Slot k) const {
    return slots_[step.b + k * step.stride_b];
  }
  [[nodiscard]] Bits c(const Step& step, Slot k) const {
    return slots_[step.c + k * step.stride_c];
  }

  /// Operand a's pointer for lane `k`.
  [[nodiscard]] Pointer pointer(const Step& step, Slot k) const {
    if (step.stride_a == 0) return {slots_[step.a], slots_[step.a + 1]};
    return {slots_[step.a + k], slots_[step.a + step.lanes + k]};
  }

  void set_pointer(const Step& step, Slot k, Pointer value) const {
    slots_[step.result + k] = value.address;
    slots_[step.result + step.lanes + k] = value.allocation;
  }

  [[nodiscard]] int lane_bytes(ir::Type type) const {
    return type.is_pointer() ? memory_.pointer_bytes() : itemsize(type.element);
  }

  [[nodiscard]] std::byte* reach(const Step& step, Slot k, Access::Kind kind, int bytes) const {
    const int displacement = step.stride_a == 0 ? static_cast<int>(k) * bytes : 0;
    return memory_.reach(pointer(step, k),
                         {kind, bytes, step.source->attributes.align, displacement});
  }

  [[nodiscard]] std::int64_t ask(Op op, int dimension) const {
    const backend::Grid& grid = group_.grid;
    switch (op) {
      case Op::GlobalId: return global_id(group_, item_, dimension);
      case Op::LocalId: return item_.local_id[dimension];
      case Op::GroupId: return group_.id[dimension];
      case Op::GlobalSize: return grid.global[dimension];
      case Op::LocalSize: return grid.local[dimension];
      case Op::GroupCount: return ceil_div(grid.global[dimension], grid.local[dimension]);
      case Op::GlobalOffset: return grid.offset[dimension];
      case Op::Dimensions: return grid.dimensions;
      case Op::LaneId: return item_.index_in_group % group_.subgroup_size;
      case Op::SubgroupId: return item_.index_in_group / group_.subgroup_size;
      case Op::SubgroupSize: return group_.subgroup_size;
      default: bug("a query that the check device does not know");
    }
  }

  const Group& group_;
  const Item& item_;
  Memory& memory_;
  Bits* slots_;
};

}  // namespace

std::int64_t global_id(const Group& group, const Item& item, int dimension) {
  return group.grid.offset[dimension] + group.id[dimension] * group.grid.local[dimension] +
         item.local_id[dimension];
}

void resume(const Group& group, Item& item) {
  const Interpreter run(group, item);
  const Step* const steps = group.program.steps.data();
  Bits* const slots = item.slots;
  int repeats = 0;
  for (const Step* next = item.step;;) {
    item.step = next;
    const Step& step = *next++;
    switch (step.code) {
      case Code::Scalar:
        slots[step.result] = step.function(slots[step.a], slots[step.b], slots[step.c]);
        break;
      case Code::Vector: run.vector(step); break;
      case Code::Move: run.move(step); break;
      case Code::Select: run.select(step); break;
      case Code::PtrAdd: run.ptr_add(step); break;
      case Code::ToPointer: run.to_pointer(step); break;
      case Code::Bitcast: run.bitcast(step); break;
      case Code::Extract: run.extract(step); break;
      case Code::Insert: run.insert(step); break;
      case Code::Reduce: run.reduce(step); break;
      case Code::Load: run.load(step); break;
      case Code::Store: run.store(step); break;
      case Code::Atomic: run.atomic(step); break;
      case Code::Query: run.query(step); break;
      case Code::Print: run.print(step); break;
      case Code::Repeat:
        if (++repeats == repeats_per_turn) return;
        [[fallthrough]];
      case Code::Jump: next = steps + step.immediate; break;
      case Code::JumpUnless:
        if (slots[step.a] == 0) next = steps + step.immediate;
        break;
      case Code::Barrier: item.state = Item::State::AtBarrier; return;
      case Code::Subgroup: item.state = Item::State::AtSubgroupOperation; return;
      case Code::Return: item.state = Item::State::Returned; return;
    }
  }
}

}  // namespace lanefuse::check
