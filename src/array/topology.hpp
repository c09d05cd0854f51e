#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "array/node.hpp"

namespace lanefuse::graph {

/// The nodes that some roots depend on, inputs first. It owns none of them, so as not to disturb
/// the reference counts from which it learns what the user holds.
class Topology {
 public:
  struct Entry {
    /// A reference to the node that lives in a consumer or among the roots.
    const NodeRef* reference = nullptr;
    /// Entry numbers, one for each input; none for an evaluated node.
    std::vector<int> inputs;
    /// How often it is an input within this graph.
    int uses = 0;
    bool is_root = false;
    /// Something besides this graph and the list of roots refers to it.
    bool is_held = false;

    [[nodiscard]] Node& node() const { return **reference; }
  };

  explicit Topology(std::span<const Value> roots);

  [[nodiscard]] int size() const { return static_cast<int>(entries_.size()); }
  [[nodiscard]] const Entry& operator[](int number) const { return entries_[number]; }
  /// -1 for a node outside the graph.
  [[nodiscard]] int find(const Node& node) const;

 private:
  void add(const NodeRef& root);

  std::vector<Entry> entries_;
  std::unordered_map<const Node*, int> numbers_;
};

}  // namespace lanefuse::graph
