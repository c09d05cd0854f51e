#include "fusion/homes.hpp"

#include <algorithm>
#include <bit>

#include "fusion/memory_order.hpp"

namespace lanefuse::fusion {

using namespace graph;

namespace {

constexpr int max_alignment = 64;

/// The shape that a view was most likely taken of: without broadcast axes, and in the order of
/// memory.
Shape shape_in_memory(const Shape& shape, const Layout& layout) {
  std::vector<std::pair<std::int64_t, int>> axes;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    if (layout.strides[axis] != 0 && shape[axis] != 1)
      axes.emplace_back(-std::abs(layout.strides[axis]), axis);
  }
  std::ranges::sort(axes);
  Shape stored;
  for (const auto& [stride, axis] : axes) stored.push_back(shape[axis]);
  return stored;
}

}  // namespace

Homes::Homes(const Topology& graph, std::span<const Value> placeholders,
             std::span<const ArgumentKind> arguments, std::vector<Slot>& slots)
    : graph_(graph),
      arguments_(arguments),
      slots_(slots),
      argument_of_(graph.size(), -1),
      first_slot_(graph.size(), -1),
      scalar_slot_(graph.size(), -1) {
  for (const Value& placeholder : placeholders) {
    const int slot = add_slot(placeholder.dtype(), placeholder.shape());
    if (const int number = graph.find(*placeholder.node); number >= 0) argument_of_[number] = slot;
  }
}

int Homes::add_slot(DType type, Shape shape) {
  slots_.push_back({element_count(shape) * itemsize(type), type, std::move(shape)});
  return static_cast<int>(slots_.size()) - 1;
}

bool Homes::is_array_argument(int number) const {
  return is_argument(number) && !arguments_[argument_of_[number]].is_scalar;
}

void Homes::inherit_orders(const std::vector<bool>& row_major) {
  const auto known = [&](int number) -> const Strides* {
    if (node(number).is_evaluated()) return &node(number).storage(0).layout.strides;
    return is_array_argument(number) ? &arguments_[argument_of_[number]].strides : nullptr;
  };
  inherited_ = inherited_strides(graph_, known, row_major);
}

Layout Homes::own_layout(int number, int result) const {
  if (node(number).is_evaluated()) return node(number).storage(result).layout;
  if (is_array_argument(number)) return {.strides = arguments_[argument_of_[number]].strides};
  if (const auto own = inherited_.find(number); own != inherited_.end())
    return {.strides = own->second};
  return dense_layout(node(number).shape);
}

std::optional<Homes::Strided> Homes::strided_layout(int number, int base) const {
  std::vector<int> chain;
  for (int at = number; at != base; at = graph_[at].inputs.front()) chain.push_back(at);
  const int result = node(chain.back()).inputs().front().result;
  std::optional<Layout> layout = own_layout(base, result);
  for (auto view = chain.rbegin(); layout && view != chain.rend(); ++view) {
    layout = layout_through(node(*view), *layout);
  }
  if (!layout) return std::nullopt;
  return Strided{result, std::move(*layout)};
}

Residence Homes::residence(int number, int result) {
  const Node& current = node(number);
  Residence home{.layout = own_layout(number, result), .alignment = max_alignment};
  if (current.is_evaluated()) {
    const runtime::Memory& memory = *current.storage(result).memory;
    const auto [known, is_new] = slot_of_memory_.try_emplace(&memory, slots_.size());
    if (is_new) {
      slots_.push_back({memory.range.bytes, current.types[result],
                        shape_in_memory(current.shape, home.layout), number, result});
    }
    home.slot = known->second;
    home.alignment = alignment_of(memory, 0);
  } else if (is_argument(number)) {
    home.slot = argument_of_[number];
    home.alignment = arguments_[home.slot].alignment;
    if (!is_array_argument(number)) home.scalar_slot = home.slot;
  } else {
    if (first_slot_[number] < 0) {
      first_slot_[number] = static_cast<int>(slots_.size());
      for (const DType type : current.types) add_slot(type, current.shape);
    }
    home.slot = first_slot_[number] + result;
  }
  if (current.is<Constant>()) {
    if (scalar_slot_[number] < 0) {
      scalar_slot_[number] = static_cast<int>(slots_.size());
      slots_.push_back({.type = current.types.front(), .node = number, .is_scalar = true});
    }
    home.scalar_slot = scalar_slot_[number];
  }
  return home;
}

int Homes::existing_slot(int number, int result) const {
  if (!node(number).is_evaluated())
    return first_slot_[number] < 0 ? -1 : first_slot_[number] + result;
  const auto known = slot_of_memory_.find(node(number).storage(result).memory.get());
  return known == slot_of_memory_.end() ? -1 : known->second;
}

int alignment_of(const runtime::Memory& memory, std::int64_t offset) {
  const auto base = memory.borrowed ? reinterpret_cast<std::uintptr_t>(memory.range.allocation) : 0;
  const std::uint64_t address = base + memory.range.offset + offset;
  return 1 << std::countr_zero(address | max_alignment);
}

std::vector<Binding> bind_inputs(const Plan& plan, const Topology& graph) {
  std::vector<Binding> bindings(plan.slots.size());
  for (std::size_t number = 0; number < bindings.size(); ++number) {
    const Slot& slot = plan.slots[number];
    if (slot.node < 0) continue;
    const Node& node = graph[slot.node].node();
    if (slot.is_scalar) {
      bindings[number].bits = node.as<Constant>()->bits;
    } else {
      bindings[number].memory = node.storage(slot.result).memory;
    }
  }
  return bindings;
}

}  // namespace lanefuse::fusion
