#include "api/host_numbers.hpp"

#include <algorithm>
#include <utility>

#include "array/primitives.hpp"

namespace lanefuse::api {

namespace {

thread_local HostNumbers* innermost = nullptr;

}  // namespace

HostNumbers::HostNumbers(DType floating)
    : outer_(std::exchange(innermost, this)), floating_(floating) {}
HostNumbers::~HostNumbers() { innermost = outer_; }

void HostNumbers::add(Value value) {
  const graph::Node* node = value.node.get();
  innermost->numbers_.try_emplace(node, Number{std::move(value), {}});
}

HostNumbers::Number* HostNumbers::find(const Value& value) {
  for (HostNumbers* set = innermost; set != nullptr; set = set->outer_) {
    const auto found = set->numbers_.find(value.node.get());
    if (found != set->numbers_.end()) return &found->second;
  }
  return nullptr;
}

bool HostNumbers::contains(const Value& value) { return find(value) != nullptr; }

DType HostNumbers::floating_type() { return innermost->floating_; }

Value HostNumbers::adapt(Value value, DType type) {
  Number* number = find(value);
  if (number == nullptr || type == bool_ || (is_floating(value.dtype()) && !is_floating(type))) {
    return value;
  }
  if (std::ranges::count(number->types, type) == 0) number->types.push_back(type);
  return graph::cast(std::move(value), type);
}

std::vector<DType> HostNumbers::types_taken(const Value& value) const {
  return numbers_.at(value.node.get()).types;
}

}  // namespace lanefuse::api
