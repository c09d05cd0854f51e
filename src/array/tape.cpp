#include "array/tape.hpp"

#include <algorithm>
#include <utility>

namespace lanefuse::graph {

Value Tape::watch(Value value) {
  Value watched = alias(value);
  record(watched.node, {std::move(value)});
  add({watched.node});
  return watched;
}

std::vector<Tape::Entry> Tape::close() {
  const std::scoped_lock lock(mutex_);
  is_open_ = false;
  return std::exchange(entries_, {});
}

void Tape::record(const NodeRef& node, const Values& inputs, const Pullback& pullback) {
  for (const Value& input : inputs) {
    for (const std::shared_ptr<Tape>& tape : input.node->tapes) {
      if (tape->is_open() && is_floating(input.dtype()) &&
          std::ranges::any_of(node->types, is_floating) &&
          std::ranges::count(node->tapes, tape) == 0) {
        tape->add({node, inputs, pullback});
      }
    }
  }
}

void Tape::add(Entry entry) {
  const std::scoped_lock lock(mutex_);
  if (!is_open_) return;
  entry.node->tapes.push_back(shared_from_this());
  entries_.push_back(std::move(entry));
}

bool is_taped(const Value& value) {
  return is_floating(value.dtype()) && std::ranges::any_of(value.node->tapes, &Tape::is_open);
}

Value alias(Value value) {
  const auto node =
      std::make_shared<Node>(Reshape{.is_alias = true}, value.shape(), std::vector{value.dtype()},
                             Values{value}, value.context());
  if (value.node->is_evaluated()) node->set_storage({value.node->storage(value.result)});
  return {node};
}

Value with_pullback(Value result, const Values& inputs, const Pullback& pullback) {
  if (!is_taped(result) && std::ranges::none_of(inputs, is_taped)) return result;
  Value marked = alias(std::move(result));
  Tape::record(marked.node, inputs, pullback);
  return marked;
}

}  // namespace lanefuse::graph
