#include "array/node.hpp"

#include <algorithm>
#include <array>

namespace lanefuse {

using namespace graph;

namespace {

/// Lets go of inputs in a loop. Left to their destructors, a long chain would overflow the stack.
void release(Values& inputs) noexcept {
  thread_local Values* queue = nullptr;
  if (queue != nullptr) {
    std::ranges::move(inputs, std::back_inserter(*queue));
    return;
  }
  Values pending = std::move(inputs);
  queue = &pending;
  while (!pending.empty()) {
    const Value last = std::move(pending.back());
    pending.pop_back();
  }
  queue = nullptr;
}

}  // namespace

Node::Node(Primitive primitive, Shape shape, std::vector<DType> types, Values inputs,
           runtime::Context& context)
    : primitive(std::move(primitive)),
      shape(std::move(shape)),
      types(std::move(types)),
      context(context),
      inputs_(std::move(inputs)),
      traced_(is<Placeholder>()) {
  for (const Value& input : inputs_) {
    depth_ = std::max(depth_, input.node->depth() + 1);
    traced_ |= input.node->is_traced();
  }
}

Node::~Node() {
  if (!inputs_.empty()) release(inputs_);
}

std::string_view Node::name() const {
  if (const auto* map = as<Map>()) return map->function->name();
  if (const auto* reduce = as<Reduce>()) return reduce->reducer->name;
  static constexpr std::array<std::string_view, std::variant_size_v<Primitive>> names = {
      "input",           "argument", "constant", "arange",  "map",    "view",
      "reshape",         "concat",   "take",     "reduce",  "update", "scan",
      "reduce_by_index", "sort",     "matmul",   "to_dense"};
  return names[primitive.index()];
}

std::int64_t Node::bytes() const {
  std::int64_t per_element = 0;
  for (const DType type : types) per_element += itemsize(type);
  return per_element * element_count(shape);
}

void Node::set_storage(std::vector<Storage> storage) {
  storage_ = std::move(storage);
  evaluated_.store(true, std::memory_order_release);
  inputs_.clear();
}

std::optional<Layout> graph::layout_through(const Node& view, const Layout& source) {
  if (const auto* strided = view.as<View>()) return viewed(source, strided->map);
  if (view.is<Reshape>()) return reshaped(source, view.inputs().front().shape(), view.shape);
  return std::nullopt;
}

}  // namespace lanefuse
