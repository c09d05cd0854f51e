#pragma once

#include <unordered_map>
#include <vector>

#include "api/handles.hpp"

namespace lanefuse::api {

/// While one lives, the values added to it stand for host numbers that were passed to a compiled
/// function. They must be arrays, so that they can change, but like any host number they take the
/// type of the array they meet.
class HostNumbers {
 public:
  /// `floating` is the type of the floating ones.
  explicit HostNumbers(DType floating);
  HostNumbers(const HostNumbers&) = delete;
  HostNumbers& operator=(const HostNumbers&) = delete;
  ~HostNumbers();

  /// Adds to this thread's innermost set, which must exist.
  static void add(Value value);
  static bool contains(const Value& value);
  /// The type in which host numbers alone give a floating result. A set must exist.
  static DType floating_type();
  /// `value` as `type` if it stands for a host number of a kind that `type` takes; else as it is.
  static Value adapt(Value value, DType type);

  /// The types that `value` was adapted to, which the number must fit at each call.
  [[nodiscard]] std::vector<DType> types_taken(const Value& value) const;

 private:
  struct Number {
    /// Held so that its address cannot be used again.
    Value value;
    std::vector<DType> types;
  };

  static Number* find(const Value& value);

  std::unordered_map<const graph::Node*, Number> numbers_;
  HostNumbers* outer_;
  DType floating_;
};

}  // namespace lanefuse::api
