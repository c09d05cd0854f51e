#pragma once

#include <set>
#include <unordered_map>

#include "array/topology.hpp"
#include "fusion/stage_builder.hpp"

namespace lanefuse::fusion {

/// Where a node's result is to be found when a kernel runs.
struct Residence {
  int slot = -1;
  graph::Layout layout;
  /// What the address of the slot's element 0 is a multiple of.
  int alignment = 1;
  /// For a constant, or an argument of a replay that is passed as a number: the slot of that
  /// number.
  int scalar_slot = -1;
};

/// Gives the residence of (node, result), making one if there is none yet.
using Locate = FunctionRef<Residence(int, int)>;

/// The position in a node that the kernel's position leads to, and the guard under which it counts.
struct Site {
  std::vector<Form> coordinates;
  int guard = -1;

  auto operator<=>(const Site&) const = default;
};

/// Turns nodes into steps, pushing each view down to the loads beneath it. What is stored, and what
/// a reduction gives, depend on the template. Recursion goes no deeper than the limit on a kernel's
/// size.
class NodeLowerer {
 public:
  NodeLowerer(const graph::Topology& graph, Locate locate, templates::Stage& steps,
              const std::vector<templates::Dimension>& dimensions)
      : graph_(graph), locate_(locate), builder_(steps, dimensions) {}
  virtual ~NodeLowerer() = default;

 protected:
  /// An earlier kernel has put this pending node in memory.
  [[nodiscard]] virtual bool is_stored(int number) const = 0;
  /// A result of a Reduce or Scan node that is not stored.
  virtual Ref combined(int number, int result, const Site& site) = 0;

  [[nodiscard]] const graph::Node& node(int number) const { return graph_[number].node(); }
  /// Every site passed to the functions below must come from here.
  const Site& intern(Site site);
  Ref at(int number, int result, const Site& site);
  Ref input_at(int number, int input, const Site& site);
  Ref select(int guard, Ref if_true, Ref if_false);
  /// The position in an Expand node of the entry at `entry`.
  const Site& site_of_entry(int number, const Site& entry);
  /// The step is not added yet.
  [[nodiscard]] Step store(const Residence& home, DType type, const Site& site, Ref value) const;

  const graph::Topology& graph_;
  Locate locate_;
  StageBuilder builder_;

 private:
  [[nodiscard]] Step access(Step::Kind kind, const Residence& home, DType type,
                            const Site& site) const;
  Ref read(int number, int result, const Site& site);
  Ref compute(int number, const Site& site);
  Ref call(int number, const graph::ScalarFunctionRef& function, const Site& site);
  const Site& through(const graph::IndexMap& map, const Site& site);
  const Site& through_reshape(const graph::Node& reshape, const Site& site);
  Ref choose_part(int number, int axis, const Site& site);
  Ref look_up(int number, graph::Gather gather, const Site& site);
  Ref stored_entry(int number, const Site& site);

  std::set<Site> sites_;
  /// At each of those, by node.
  std::unordered_map<const Site*, std::unordered_map<int, Ref>> computed_;
  std::unordered_map<int, Ref> scalars_;
};

}  // namespace lanefuse::fusion
