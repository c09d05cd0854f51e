#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "api/evaluate.hpp"
#include "array/tape.hpp"

namespace lanefuse::autodiff {

using api::Call;
using api::Value;
using api::Values;
using Entry = graph::Tape::Entry;

/// Owns a tape while a function runs.
class Recording {
 public:
  Recording() = default;
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { tape_->close(); }

  /// What the function is to use in place of `value`.
  Value watch(Value value);
  std::vector<Entry> finish() { return tape_->close(); }

 private:
  api::Differentiating differentiating_;
  std::shared_ptr<graph::Tape> tape_ = std::make_shared<graph::Tape>();
};

/// One pass from the end of a tape to its start, which builds the graph of the cotangents.
/// Throughout this folder, a cotangent with no node is zero.
class Backward {
 public:
  Backward(const Call& call, std::span<const Entry> tape);

  [[nodiscard]] const Call& call() const { return call_; }
  /// How `value` was made; null if no gradient flows into it.
  [[nodiscard]] const Entry* entry_of(const Value& value) const;
  [[nodiscard]] bool wants(const Value& value) const { return entry_of(value) != nullptr; }

  /// Adds to the cotangent of `value`, if that is wanted.
  void add(const Value& value, Value cotangent);
  /// The same for the positions from `first` on along `axis`.
  void add_slice(const Value& value, int axis, std::int64_t first, Value cotangent);
  /// Adds the cotangents of `inputs` that follow from those of what `function` makes of them.
  void add_through(const Values& inputs, FunctionRef<Values(Values)> function,
                   const Values& cotangents);

  void run();
  /// Takes out the sum of all that was added for `value`.
  Value take(const Value& value);

 private:
  struct Sum {
    Value whole;
    /// By axis. Kept apart so that n slices make one concatenation, not n padded arrays.
    std::map<int, std::multimap<std::int64_t, Value>> slices;
  };

  Call call_;
  std::span<const Entry> tape_;
  std::unordered_map<const graph::Node*, const Entry*> entries_;
  std::map<std::pair<const graph::Node*, int>, Sum> sums_;
  api::Differentiating differentiating_;
};

}  // namespace lanefuse::autodiff
