#pragma once

// A plan is launches over numbered slots of memory. It knows nodes only by their numbers in a
// topology, so it can be run again on any graph of the same form.

#include <span>
#include <string>
#include <vector>

#include "array/topology.hpp"
#include "fusion/options.hpp"
#include "fusion/product.hpp"
#include "templates/instance.hpp"

namespace lanefuse::fusion {

/// What fills a slot while a plan runs.
struct Binding {
  runtime::MemoryRef memory;
  /// Where the slot's element 0 is, in bytes.
  std::int64_t offset = 0;
  /// For a constant, or an argument that is passed as a number.
  ir::Bits bits = 0;
};

struct Slot {
  std::int64_t bytes = 0;
  /// Of the first array found in it, for `explain`.
  DType type = bool_;
  Shape shape;
  /// The evaluated or constant node that fills it, or -1.
  int node = -1;
  int result = 0;
  bool is_scalar = false;
};

struct Location {
  int slot = -1;
  graph::Layout layout;
};

/// A node to give storage to, with a location for each result.
struct Delivery {
  int node = 0;
  std::vector<Location> results;
};

/// One fused kernel, with the launches that serve it; or one large matrix product.
struct Task {
  struct Handover {
    int from = 0;
    int to = 0;
  };

  /// Before the launches: slots to allocate, and those that take over the memory of a dying one.
  std::vector<int> allocations;
  std::vector<Handover> handovers;
  std::vector<templates::Instance> launches;
  std::optional<ProductTask> product;
  /// After them.
  std::vector<Delivery> deliveries;
  std::vector<int> releases;

  /// Why it is not part of an earlier task.
  std::string reason;
};

struct Plan {
  runtime::Context* context = nullptr;
  Options options;
  std::vector<Slot> slots;
  std::vector<Task> tasks;
  /// Views of evaluated arrays, which need no task.
  std::vector<Delivery> deliveries;
  /// Held arrays that the plan computes without keeping.
  std::vector<int> passed_over;
  /// For a replay: one for each root.
  std::vector<Location> outputs;
};

/// What a replay's plan may assume about an argument. Argument k is slot k.
struct ArgumentKind {
  graph::Strides strides;
  int alignment = 1;
  bool is_scalar = false;

  friend bool operator==(const ArgumentKind&, const ArgumentKind&) = default;
};

/// The largest power of two, up to 64, that the address of byte `offset` is a multiple of.
int alignment_of(const runtime::Memory& memory, std::int64_t offset);

// The nodes share a device, and the caller holds its evaluation lock.

/// Delivers to the roots and to ancestors worth keeping, and reuses memory that has no other owner.
Plan plan_evaluation(const graph::Topology& graph, const Options& options);
/// Changes no node and overwrites no input. No root is a scalar argument itself.
Plan plan_replay(const graph::Topology& graph, std::span<const graph::Value> roots,
                 std::span<const graph::Value> placeholders,
                 std::span<const ArgumentKind> arguments, const Options& options);

/// By slot: what the graph's evaluated and constant nodes put there.
std::vector<Binding> bind_inputs(const Plan& plan, const graph::Topology& graph);

}  // namespace lanefuse::fusion
