#include "array/topology.hpp"

namespace lanefuse::graph {

Topology::Topology(std::span<const Value> roots) {
  for (const Value& root : roots) add(root.node);
  std::vector<int> listed(entries_.size());
  for (const Value& root : roots) ++listed[find(*root.node)];
  for (int number = 0; number < size(); ++number) {
    Entry& entry = entries_[number];
    entry.is_root = listed[number] > 0;
    entry.is_held = entry.reference->use_count() > entry.uses + listed[number];
  }
}

int Topology::find(const Node& node) const {
  const auto found = numbers_.find(&node);
  return found == numbers_.end() ? -1 : found->second;
}

void Topology::add(const NodeRef& root) {
  if (find(*root) >= 0) return;
  std::vector<Entry> path = {{.reference = &root}};
  while (!path.empty()) {
    Entry& entry = path.back();
    const Values& inputs = entry.node().inputs();
    if (entry.inputs.size() == inputs.size()) {
      numbers_.emplace(&entry.node(), size());
      entries_.push_back(std::move(entry));
      path.pop_back();
      continue;
    }
    const NodeRef& next = inputs[entry.inputs.size()].node;
    if (const int number = find(*next); number >= 0) {
      entry.inputs.push_back(number);
      ++entries_[number].uses;
    } else {
      path.push_back({.reference = &next});
    }
  }
}

}  // namespace lanefuse::graph
