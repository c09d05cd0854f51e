#pragma once

#include <map>

#include "fusion/plan.hpp"

namespace lanefuse::fusion {

/// Where each node is, or would be if it were stored. Slots are made on demand, and one that no
/// launch uses costs nothing.
class Homes {
 public:
  /// The placeholders of a replay take the first slots.
  Homes(const graph::Topology& graph, std::span<const graph::Value> placeholders,
        std::span<const ArgumentKind> arguments, std::vector<Slot>& slots);

  /// A constant has both: memory in case it is stored, and a number for kernels to read instead.
  Residence residence(int number, int result);
  /// -1 if no kernel has asked for it.
  [[nodiscard]] int existing_slot(int number, int result) const;
  int add_slot(DType type, Shape shape);

  /// Lets intermediate results keep the order of their inputs' axes. Those in `row_major` do not,
  /// and they are the only ones whose layouts may have been asked for.
  void inherit_orders(const std::vector<bool>& row_major);
  [[nodiscard]] graph::Layout own_layout(int number, int result) const;
  [[nodiscard]] bool is_argument(int number) const { return argument_of_[number] >= 0; }
  [[nodiscard]] bool is_array_argument(int number) const;

  struct Strided {
    int result = 0;
    graph::Layout layout;
  };
  /// A chain of views as a layout over one result of `base`.
  [[nodiscard]] std::optional<Strided> strided_layout(int number, int base) const;

 private:
  [[nodiscard]] const graph::Node& node(int number) const { return graph_[number].node(); }

  const graph::Topology& graph_;
  std::span<const ArgumentKind> arguments_;
  std::vector<Slot>& slots_;
  /// By node, or -1: the argument that it stands for, the slot of its first result, and that of its
  /// number.
  std::vector<int> argument_of_;
  std::vector<int> first_slot_;
  std::vector<int> scalar_slot_;
  std::map<const runtime::Memory*, int> slot_of_memory_;
  std::unordered_map<int, graph::Strides> inherited_;
};

}  // namespace lanefuse::fusion
