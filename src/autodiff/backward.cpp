#include "autodiff/backward.hpp"

#include <algorithm>

#include "autodiff/rules.hpp"

namespace lanefuse::autodiff {

using namespace graph;

namespace {

/// Whether several of its positions are, or will be, one element of memory.
bool is_broadcast(const Value& value) { return repeated_axes(value).any(); }

/// Takes out slices that do not overlap, and joins them with zeros in between.
Value join_some(std::multimap<std::int64_t, Value>& slices, int axis, std::int64_t extent) {
  Values parts;
  std::int64_t end = 0;
  for (auto next = slices.begin(); next != slices.end(); next = slices.lower_bound(end)) {
    const auto [first, slice] = *next;
    slices.erase(next);
    if (first > end) parts.push_back(zeros_along(slice, axis, first - end));
    parts.push_back(slice);
    end = first + slice.shape()[axis];
  }
  if (end < extent) parts.push_back(zeros_along(parts.back(), axis, extent - end));
  return concat(std::move(parts), axis);
}

}  // namespace

Value Recording::watch(Value value) {
  // Sparse work reads one element for all that share its memory, but each has its own gradient.
  return tape_->watch(is_broadcast(value) && !value.node->is<Constant>() ? copy(std::move(value))
                                                                         : std::move(value));
}

Backward::Backward(const Call& call, std::span<const Entry> tape) : call_(call), tape_(tape) {
  for (const Entry& entry : tape) entries_.emplace(entry.node.get(), &entry);
}

const Entry* Backward::entry_of(const Value& value) const {
  const auto found = entries_.find(value.node.get());
  return found != entries_.end() && is_floating(value.dtype()) ? found->second : nullptr;
}

void Backward::add(const Value& value, Value cotangent) {
  if (!cotangent.node || !wants(value)) return;
  ensure(cotangent.shape() == value.shape() && cotangent.dtype() == value.dtype(),
         "a cotangent does not match its value");
  Value& whole = sums_[{value.node.get(), value.result}].whole;
  whole = plus(std::move(whole), std::move(cotangent));
}

void Backward::add_slice(const Value& value, int axis, std::int64_t first, Value cotangent) {
  if (!cotangent.node || !wants(value)) return;
  if (cotangent.shape() == value.shape()) return add(value, std::move(cotangent));
  sums_[{value.node.get(), value.result}].slices[axis].emplace(first, std::move(cotangent));
}

void Backward::add_through(const Values& inputs, FunctionRef<Values(Values)> function,
                           const Values& cotangents) {
  Recording recording;
  Values watched = inputs;
  for (Value& input : watched) {
    if (wants(input)) input = recording.watch(input);
  }
  const Values results = function(watched);
  const std::vector<Entry> tape = recording.finish();
  Backward inner(call_, tape);
  for (std::size_t k = 0; k < results.size(); ++k) inner.add(results[k], cotangents[k]);
  inner.run();
  for (std::size_t k = 0; k < inputs.size(); ++k) add(inputs[k], inner.take(watched[k]));
}

void Backward::run() {
  for (std::size_t position = tape_.size(); position-- > 0;) {
    const Entry& entry = tape_[position];
    if (entry.inputs.empty()) continue;
    Values cotangents(entry.node->types.size());
    for (int result = 0; result < std::ssize(cotangents); ++result)
      cotangents[result] = take({entry.node, result});
    if (std::ranges::any_of(cotangents, [](const Value& x) { return x.node != nullptr; }))
      apply_rule(*this, entry, cotangents);
  }
}

Value Backward::take(const Value& value) {
  auto found = sums_.extract({value.node.get(), value.result});
  if (!found) return {};
  Value total = std::move(found.mapped().whole);
  for (auto& [axis, slices] : found.mapped().slices) {
    while (!slices.empty())
      total = plus(std::move(total), join_some(slices, axis, value.shape()[axis]));
  }
  return total;
}

}  // namespace lanefuse::autodiff
