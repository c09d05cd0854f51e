#include "fusion/retention.hpp"

namespace lanefuse::fusion {

using namespace graph;

namespace {

constexpr std::int64_t small_bytes = 1 << 20;
constexpr std::int64_t small_bytes_in_all = 8 << 20;

}  // namespace

Retention roots_only(const Topology& graph) {
  Retention retention{.wanted = std::vector<bool>(graph.size())};
  for (int number = 0; number < graph.size(); ++number) {
    retention.wanted[number] = graph[number].is_root && !graph[number].node().is_evaluated();
  }
  return retention;
}

Retention roots_and_held(const Topology& graph) {
  Retention retention = roots_only(graph);
  std::int64_t budget = small_bytes_in_all;
  // A large array that has replaced one passed over before is the state of a loop. Unless it is
  // stored, every later turn recomputes a longer history.
  std::vector<bool> has_history(graph.size());
  for (int number = 0; number < graph.size(); ++number) {
    const Topology::Entry& entry = graph[number];
    const Node& node = entry.node();
    if (node.is_evaluated() || node.inputs().empty() || entry.is_root) continue;
    bool history = node.passed_over && !entry.is_held;
    for (const int input : entry.inputs) history = history || has_history[input];
    if (entry.is_held) {
      const bool is_small = node.bytes() <= std::min(small_bytes, budget);
      if (is_small) budget -= node.bytes();
      retention.wanted[number] = is_small || history || node.is<Reduce>();
      if (!retention.wanted[number]) retention.passed_over.push_back(number);
    }
    has_history[number] = history && !retention.wanted[number] && !node.is<Reduce>();
  }
  return retention;
}

std::vector<bool> survivors(const Topology& graph, const std::vector<bool>& settled) {
  std::vector<bool> survives(graph.size());
  for (int number = graph.size() - 1; number >= 0; --number) {
    const Topology::Entry& entry = graph[number];
    survives[number] = survives[number] || entry.is_held || entry.is_root;
    if (!survives[number] || settled[number]) continue;
    for (const int input : entry.inputs) survives[input] = true;
  }
  return survives;
}

}  // namespace lanefuse::fusion
