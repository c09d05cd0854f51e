#pragma once

#include <list>
#include <map>

#include "fusion/executor.hpp"
#include "support/hash.hpp"

namespace lanefuse::fusion {

/// The programs of the most recent evaluations, by the form of their graphs. The form has all that
/// the planner looks at: operations, shapes, layouts and who else holds what, but no values.
class PlanCache {
 public:
  const Program& program_for(const graph::Topology& graph, const Options& options);

  [[nodiscard]] std::int64_t plans_made() const { return plans_made_; }

 private:
  using Entries = std::list<std::pair<Digest, Program>>;

  /// Most recently used first.
  Entries entries_;
  std::map<Digest, Entries::iterator> index_;
  std::int64_t plans_made_ = 0;
};

/// Gives storage to the roots, which share a device.
void evaluate(std::span<const graph::Value> roots, const Options& options);

}  // namespace lanefuse::fusion
