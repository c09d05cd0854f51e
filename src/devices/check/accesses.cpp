#include "devices/check/accesses.hpp"

#include <algorithm>
#include <cstring>

#include "devices/check/faults.hpp"

namespace lanefuse::check {

namespace {

using ir::Bits;
using ir::Op;

/// Wider vectors are checked lane by lane.
constexpr int widest_whole_access = 128;

template <class T>
Bits read_as(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

inline Bits read_bits(const std::byte* from, int bytes) {
  switch (bytes) {
    case 1: return read_as<std::uint8_t>(from);
    case 2: return read_as<std::uint16_t>(from);
    case 4: return read_as<std::uint32_t>(from);
    default: return read_as<std::uint64_t>(from);
  }
}

inline void write_bits(std::byte* to, Bits bits, int bytes) {
  switch (bytes) {
    case 1: std::memcpy(to, &bits, 1); return;
    case 2: std::memcpy(to, &bits, 2); return;
    case 4: std::memcpy(to, &bits, 4); return;
    default: std::memcpy(to, &bits, 8); return;
  }
}

/// Consecutive lanes in memory, which the item is known to be allowed to reach.
class Place {
 public:
  [[gnu::always_inline]] Place(const Group& group, const Item& item, const Access& access)
      : group_(group),
        access_(access),
        step_(access.step),
        allocation_(group.memory[access.pointer.shadow.allocation()]) {
    const Cell& pointer = access.pointer;
    const std::int64_t offset = access.offset_in(allocation_);
    const bool writes = access.use == Use::Write || access.use == Use::AtomicWrite;
    if (pointer.shadow.is_unset() || is_dangling(pointer, allocation_, *item.frame) || offset < 0 ||
        offset > allocation_.bytes - access.bytes || (pointer.bits & (step_.immediate - 1)) != 0 ||
        (writes && !allocation_.writable)) {
      fault_access(group, item, access);
    }
    data_ = allocation_.data + offset;
  }

  [[nodiscard]] const std::byte* data() const { return data_; }
  [[nodiscard]] bool is_in(ir::Space space) const { return allocation_.space == space; }

  [[gnu::always_inline]] void check_races(Use use, const std::byte* fresh = nullptr) const {
    if (allocation_.history == nullptr) return;
    const auto race =
        allocation_.history->record(use, data_, access_.bytes, step_.index, group_.ordering, fresh);
    if (race) fault_race(group_, access_, *race);
  }

  [[nodiscard, gnu::always_inline]] Cell read(int lane) const {
    const int bytes = step_.lane_bytes;
    const std::byte* from = data_ + lane * bytes;
    Cell value = {read_bits(from, bytes)};
    if (step_.operation.to == bool_) value.bits = std::min<Bits>(value.bits, 1);
    const ByteMask unset = allocation_.unset != nullptr ? allocation_.unset->get(from, bytes) : 0;
    if (unset != 0) {
      value.shadow = Shadow::of_unset(unset, step_.index, access_.pointer.shadow.allocation());
    } else if (allocation_.holds_addresses) {
      value.shadow = group_.memory.stored_shadow(from, value.bits);
    }
    return value;
  }

  [[gnu::always_inline]] void write(int lane, const Cell& value) const {
    const int bytes = step_.lane_bytes;
    std::byte* to = data_ + lane * bytes;
    if (!value.shadow.is_plain() || allocation_.holds_addresses) [[unlikely]] {
      if (value.shadow.is_unset() && is_in(ir::Space::Global)) {
        fault_unset_stored(group_, access_, lane * bytes, value.shadow);
      }
      group_.memory.note_stored(allocation_, to, bytes, value);
    }
    write_bits(to, value.bits, bytes);
    if (allocation_.unset != nullptr) allocation_.unset->set(to, bytes, value.shadow.unset());
  }

 private:
  const Group& group_;
  const Access& access_;
  const Step& step_;
  Allocation& allocation_;
  std::byte* data_ = nullptr;
};

/// Calls `visit(access, first lane, lanes)` for each run of lanes that moves as one.
template <class Visit>
[[gnu::always_inline]] inline void for_each_run(const Group& group, const Item& item,
                                                const Step& step, Use use, const Visit& visit) {
  const bool whole = step.is_whole && step.lanes * step.lane_bytes <= widest_whole_access;
  const int lanes = whole ? step.lanes : 1;
  for (int k = 0; k < step.lanes; k += lanes) {
    if (!step.is_whole) {
      const Cell& mask = use == Use::Read ? item.cells[step.b + k * step.stride_b]
                                          : item.cells[step.c + k * step.stride_c];
      if (mask.shadow.is_unset()) fault_unset(group, step, mask.shadow, "masks an access");
      if (mask.bits == 0) continue;
    }
    const int displacement = step.stride_a == 0 ? k * step.lane_bytes : 0;
    const Cell& pointer = item.cells[step.a + k * step.stride_a];
    visit(Access{step, pointer, use, lanes * step.lane_bytes, displacement}, k, lanes);
  }
}

/// What an atomic leaves in place of `old`, if it writes.
std::optional<std::array<Cell, 2>> updated(const Step& step, const Cell* cells, const Cell* old) {
  const Cell* const operand = cells + step.b;
  switch (step.source->op) {
    case Op::AtomicLoad: return std::nullopt;
    case Op::AtomicCas: {
      std::array<Cell, 2> desired = {};
      std::copy_n(cells + step.c, step.lanes, desired.begin());
      const auto same = [](const Cell& a, const Cell& b) { return a.bits == b.bits; };
      if (!std::equal(old, old + step.lanes, operand, same)) return std::nullopt;
      return desired;
    }
    default: return {{step.function != nullptr ? step.apply(*old, *operand) : *operand}};
  }
}

}  // namespace

void load(const Group& group, const Item& item, const Step& step) {
  Cell* const result = item.cells + step.result;
  if (!step.is_whole) std::fill_n(result, step.lanes, Cell{});
  for_each_run(group, item, step, Use::Read, [&](const Access& access, int first, int lanes) {
    const Place place(group, item, access);
    place.check_races(Use::Read);
    for (int k = 0; k < lanes; ++k) result[first + k] = place.read(k);
  });
  if (!step.moves_pointers) return;
  for (int k = 0; k < step.lanes; ++k) result[k] = group.memory.as_pointer(result[k]);
}

void store(const Group& group, const Item& item, const Step& step) {
  const Cell* const values = item.cells + step.b;
  for_each_run(group, item, step, Use::Write, [&](const Access& access, int first, int lanes) {
    const Place place(group, item, access);
    std::array<std::byte, widest_whole_access + sizeof(Bits)> fresh;
    for (int k = 0; k < lanes; ++k) {
      std::memcpy(&fresh[k * step.lane_bytes], &values[first + k].bits, sizeof(Bits));
    }
    place.check_races(Use::Write, fresh.data());
    for (int k = 0; k < lanes; ++k) place.write(k, values[first + k]);
  });
}

/// Items take turns, so a plain update is atomic.
bool atomic(const Group& group, const Item& item, const Step& step) {
  const ir::Instruction& source = *step.source;
  const Use use = source.op == Op::AtomicLoad ? Use::AtomicRead : Use::AtomicWrite;
  const Access access{step, item.cells[step.a], use, step.lanes * step.lane_bytes};
  const Place place(group, item, access);
  std::array<Cell, 2> old = {};
  for (int k = 0; k < step.lanes; ++k) old[k] = place.read(k);
  const auto fresh = updated(step, item.cells, old.data());

  const Handover handover{.place = place.data(),
                          .is_local = !place.is_in(ir::Space::Global),
                          .reads = source.op != Op::AtomicStore,
                          .writes = fresh.has_value(),
                          .order = source.attributes.order,
                          .scope = source.attributes.scope};
  group.ordering.acquire(handover);
  place.check_races(fresh ? Use::AtomicWrite : Use::AtomicRead);
  group.ordering.release(handover);

  bool changed = false;
  for (int k = 0; k < step.lanes; ++k) {
    if (source.op == Op::AtomicCas) {
      for (const Shadow compared : {old[k].shadow, item.cells[step.b + k].shadow}) {
        if (compared.is_unset()) fault_unset(group, step, compared, "decides a compare-and-swap");
      }
    }
    if (handover.reads) item.cells[step.result + k] = old[k];
    if (!fresh) continue;
    place.write(k, (*fresh)[k]);
    changed |= (*fresh)[k].bits != old[k].bits;
  }
  return changed;
}

}  // namespace lanefuse::check
