#include "fusion/plans.hpp"

#include "api/handles.hpp"
#include "templates/cost.hpp"

namespace lanefuse::test {

fusion::Plan plan_of(Inputs outputs) {
  const api::Values roots = api::unwrap({"plan"}, outputs);
  return fusion::plan_evaluation(graph::Topology(roots), {});
}

int passes_over(const Array& big, Inputs outputs) {
  const api::Values roots = api::unwrap({"plan"}, outputs);
  const graph::Topology graph(roots);
  const fusion::Plan plan = fusion::plan_evaluation(graph, {});
  const std::vector<fusion::Binding> inputs = bind_inputs(plan, graph);
  const runtime::MemoryRef& memory = detail::ArrayAccess::node(big)->storage(0).memory;
  int passes = 0;
  for (const fusion::Task& task : plan.tasks) {
    for (const templates::Instance& launch : task.launches) {
      for (const auto& [slot, moved] : traffic(launch.kernel)) {
        passes += inputs[slot].memory == memory ? 1 : 0;
      }
    }
  }
  return passes;
}

}  // namespace lanefuse::test
