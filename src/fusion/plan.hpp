#pragma once

// A plan is launches over numbered slots of memory. It refers to no graph, except to say which
// nodes receive the results, so it can be run again on other slots.

#include <span>
#include <string>
#include <vector>

#include "array/node.hpp"
#include "fusion/options.hpp"
#include "fusion/product.hpp"
#include "templates/instance.hpp"

namespace lanefuse::fusion {

/// What fills a slot while a plan runs.
struct Binding {
  runtime::MemoryRef memory;
  /// Where the slot's element 0 is, in bytes.
  std::int64_t offset = 0;
  /// For an argument that is passed as a number.
  ir::Bits bits = 0;
};

struct Slot {
  std::int64_t bytes = 0;
  /// Of the first array found in it, for `explain`.
  DType type = bool_;
  Shape shape;
};

struct Location {
  int slot = -1;
  graph::Layout layout;
};

/// A node to give storage to, with a location for each result.
struct Delivery {
  graph::NodeRef node;
  std::vector<Location> results;
};

/// One fused kernel, with its merge if it has one; or one large matrix product.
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

  std::string reason;
};

struct Plan {
  runtime::Context* context = nullptr;
  Options options;
  std::vector<Slot> slots;
  /// By slot. Filled for arrays that were evaluated already.
  std::vector<Binding> bindings;
  std::vector<Task> tasks;
  /// Views of evaluated arrays, which need no task.
  std::vector<Delivery> deliveries;
  /// Held arrays that the plan computes without keeping.
  std::vector<graph::NodeRef> passed_over;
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

// The roots share a device, and the caller holds its evaluation lock.

/// Delivers to the roots and to ancestors worth keeping, and reuses memory that has no other owner.
Plan plan_evaluation(std::span<const graph::Value> roots, const Options& options);
/// Changes no node and overwrites no input. No root is a scalar argument itself.
Plan plan_replay(std::span<const graph::Value> roots, std::span<const graph::Value> placeholders,
                 std::span<const ArgumentKind> arguments, const Options& options);

std::string explain(const Plan& plan);

}  // namespace lanefuse::fusion
