#pragma once

// What a gradient needs to know of the graph. Evaluation drops a node's inputs, so a tape keeps
// them, and a function may read its arrays while it is differentiated.

#include <atomic>
#include <functional>
#include <mutex>

#include "array/node.hpp"

namespace lanefuse::graph {

/// From the cotangent of a node's only result to those of its inputs. One with no node is zero.
using Pullback = std::function<Values(const Value&)>;

/// The nodes with floating results that depend on some watched values, inputs first. Any thread
/// may add to it. Its nodes refer back to it, so its owner must close it.
class Tape : public std::enable_shared_from_this<Tape> {
 public:
  struct Entry {
    NodeRef node;
    /// None for a watched value.
    Values inputs;
    /// If given, it replaces the rule of the node's primitive.
    Pullback pullback;
  };

  /// An alias of `value` from which this tape starts.
  Value watch(Value value);
  std::vector<Entry> close();
  [[nodiscard]] bool is_open() const { return is_open_; }

  /// Puts a new node on the open tapes of those `inputs` that are floating.
  static void record(const NodeRef& node, const Values& inputs, const Pullback& pullback = {});

 private:
  void add(Entry entry);

  std::mutex mutex_;
  std::atomic<bool> is_open_ = true;
  std::vector<Entry> entries_;
};

/// Whether a gradient that is being recorded can flow through `value`.
bool is_taped(const Value& value);

/// The same elements in a new node, at no cost, which is on no tape yet.
Value alias(Value value);
/// The elements of `result`, whose gradient reaches `inputs` through `pullback` alone.
Value with_pullback(Value result, const Values& inputs, const Pullback& pullback);

}  // namespace lanefuse::graph
