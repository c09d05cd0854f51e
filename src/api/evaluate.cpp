#include "api/evaluate.hpp"

#include <algorithm>
#include <cstring>

#include <lanefuse/eval.hpp>

#include "array/primitives.hpp"
#include "backend/limits.hpp"
#include "fusion/explain.hpp"
#include "fusion/plan_cache.hpp"
#include "ir/evaluate.hpp"
#include "runtime/context.hpp"

namespace lanefuse {

namespace {

thread_local int trace_depth = 0;
thread_local int gradient_depth = 0;
thread_local fusion::Options thread_options;

void require_values(const api::Call& call, std::span<const api::Value> roots) {
  if (std::ranges::any_of(roots, [](const api::Value& root) { return root.node->is_traced(); })) {
    call.fail<InvalidArgument>(
        "the array was made while a compiled function was traced, and has no value; return it from "
        "that function instead");
  }
}

/// Arrays on different devices share no work, but may be asked for together.
std::vector<api::Values> by_device(const api::Call& call, Inputs& arrays) {
  std::vector<api::Values> lists;
  for (Array& array : arrays.arrays) {
    api::Value value = api::unwrap_stored(call, std::move(array));
    auto list = std::ranges::find(
        lists, &value.context(), [](const api::Values& known) { return &known.front().context(); });
    if (list == lists.end()) list = lists.emplace(list);
    list->push_back(std::move(value));
  }
  return lists;
}

}  // namespace

namespace api {

Tracing::Tracing() { ++trace_depth; }
Tracing::~Tracing() { --trace_depth; }
bool Tracing::is_active() { return trace_depth > 0; }

Differentiating::Differentiating() { ++gradient_depth; }
Differentiating::~Differentiating() { --gradient_depth; }
bool Differentiating::is_active() { return gradient_depth > 0; }

fusion::Options current_options() { return thread_options; }

void evaluate(const Call& call, std::span<const Value> roots) {
  if (std::ranges::all_of(roots, [](const Value& root) { return root.node->is_evaluated(); }))
    return;
  require_values(call, roots);
  try {
    fusion::evaluate(roots, thread_options);
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(call.message(error.what()));
  }
}

void evaluate_for_read(const Call& call, const Value& value) {
  if (Tracing::is_active()) {
    call.fail<InvalidArgument>(
        "an array cannot be read while compile traces a function, since replays would not repeat "
        "the read; return the array, or choose with lf::where");
  }
  evaluate(call, {&value, 1});
}

graph::Storage dense_storage(const Call& call, const Value& value, DType type) {
  evaluate_for_read(call, value);
  const graph::Storage& storage = value.node->storage(value.result);
  if (type == value.dtype() && graph::is_dense(storage.layout, value.shape())) return storage;
  const Value dense = type == value.dtype() ? graph::copy(value) : graph::cast(value, type);
  evaluate(call, {&dense, 1});
  return dense.node->storage(0);
}

void read_elements(const Call& call, const Value& value, DType type, void* to) {
  const std::int64_t count = graph::element_count(value.shape());
  if (const DType own = value.dtype(); !supports(value.context().traits(), type) && own != type) {
    // The host converts to a type that the device lacks.
    std::vector<std::byte> elements(count * itemsize(own));
    read_elements(call, value, own, elements.data());
    const ir::LaneFunction convert = ir::cast_function(own, type);
    for (std::int64_t i = 0; i < count; ++i) {
      ir::Bits bits = 0;
      std::memcpy(&bits, &elements[i * itemsize(own)], itemsize(own));
      bits = convert(bits, 0, 0);
      std::memcpy(static_cast<std::byte*>(to) + i * itemsize(type), &bits, itemsize(type));
    }
    return;
  }
  const graph::Storage storage = dense_storage(call, value, type);
  if (count > 0) value.context().device().read(to, range_of(storage, type, 0, count));
}

graph::Storage allocate_dense(const Call& call, const Shape& shape, DType type,
                              runtime::Context& context) {
  graph::check_shape(call, shape);
  require_support(call, context, type);
  try {
    return {context.allocate(graph::element_count(shape) * itemsize(type)),
            graph::dense_layout(shape)};
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(call.message(error.what()));
  }
}

backend::Range range_of(const graph::Storage& storage, DType type, std::int64_t first,
                        std::int64_t count) {
  backend::Range range = storage.memory->range;
  range.offset += (storage.layout.offset + first) * itemsize(type);
  range.bytes = count * itemsize(type);
  return range;
}

}  // namespace api

void eval(Inputs arrays) {
  const api::Call call{"eval", arrays.caller};
  const std::vector<api::Values> lists = by_device(call, arrays);
  if (api::Tracing::is_active()) return;
  for (const api::Values& roots : lists) api::evaluate(call, roots);
}

std::string explain(Inputs arrays, const ExplainOptions& options) {
  const api::Call call{"explain", arrays.caller};
  std::string text;
  for (const api::Values& roots : by_device(call, arrays)) {
    require_values(call, roots);
    const auto lock = fusion::lock_graphs(roots.front().context());
    const fusion::Plan plan = fusion::plan_evaluation(graph::Topology(roots), thread_options);
    text += options.format == ExplainFormat::Graphviz ? fusion::as_graphviz(plan)
                                                      : fusion::as_text(plan);
  }
  return text;
}

ScopedOptions::ScopedOptions(EvalOptions options)
    : outer_{thread_options.fusion, thread_options.fast_math} {
  thread_options = {options.fusion.value_or(thread_options.fusion),
                    options.fast_math.value_or(thread_options.fast_math)};
}

ScopedOptions::~ScopedOptions() { thread_options = {*outer_.fusion, *outer_.fast_math}; }

}  // namespace lanefuse
