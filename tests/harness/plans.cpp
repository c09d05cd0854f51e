#include "harness/plans.hpp"

#include "api/handles.hpp"
#include "templates/cost.hpp"

namespace lanefuse::test {

namespace {

/// What `eval` computes: of a sparse array, only the stored values.
api::Values stored_parts(Inputs outputs) {
  api::Values parts;
  for (Array& array : outputs.arrays)
    parts.push_back(api::unwrap_stored({"plan"}, std::move(array)));
  return parts;
}

}  // namespace

fusion::Plan plan_of(Inputs outputs) {
  const api::Values roots = stored_parts(std::move(outputs));
  return fusion::plan_evaluation(graph::Topology(roots), {});
}

int passes_over(const Array& big, Inputs outputs) {
  const api::Values roots = stored_parts(std::move(outputs));
  const graph::Topology graph(roots);
  const fusion::Plan plan = fusion::plan_evaluation(graph, {});
  const std::vector<fusion::Binding> inputs = bind_inputs(plan, graph);
  const api::Value stored = api::unwrap_stored({"plan"}, Array(big));
  const runtime::MemoryRef& memory = stored.node->storage(stored.result).memory;
  int passes = 0;
  for (const fusion::Task& task : plan.tasks) {
    for (const templates::Instance& launch : task.launches) {
      for (const auto& [slot, moved] : traffic(launch)) {
        passes += inputs[slot].memory == memory ? 1 : 0;
      }
    }
  }
  return passes;
}

}  // namespace lanefuse::test
