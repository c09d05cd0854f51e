#include <algorithm>
#include <list>
#include <utility>

#include <lanefuse/compile.hpp>
#include <lanefuse/grad.hpp>

#include "api/evaluate.hpp"
#include "api/host_numbers.hpp"
#include "array/primitives.hpp"
#include "array/topology.hpp"
#include "array/types.hpp"
#include "fusion/executor.hpp"
#include "sparse/matrix.hpp"

namespace lanefuse::detail {

using namespace api;
using fusion::ArgumentKind;

namespace {

/// Which of a list of arrays are sparse. Plans see only their stored values.
class Patterns {
 public:
  Patterns() = default;
  explicit Patterns(const std::vector<Array>& arrays) {
    for (std::size_t k = 0; k < arrays.size(); ++k) {
      if (const auto matrix = as_sparse(arrays[k])) list_.emplace_back(k, matrix->pattern);
    }
  }

  /// Makes stored values sparse matrices again.
  [[nodiscard]] std::vector<Array> restore(Values stored) const {
    for (const auto& [k, pattern] : list_) stored[k] = sparse::handle({pattern, stored[k]});
    return wrap(std::move(stored));
  }

  friend bool operator==(const Patterns&, const Patterns&) = default;

 private:
  std::vector<std::pair<std::size_t, sparse::PatternRef>> list_;
};

/// Everything about a call's arguments that a trace depends on.
struct Signature {
  std::vector<std::uint64_t> structure;
  Patterns patterns;
  Values placeholders;

  [[nodiscard]] bool matches(const Values& arguments, const Patterns& given_patterns,
                             const std::vector<std::uint64_t>& given_structure) const {
    return structure == given_structure && patterns == given_patterns &&
           std::ranges::equal(placeholders, arguments, [](const Value& a, const Value& b) {
             return &a.context() == &b.context() && a.dtype() == b.dtype() &&
                    a.shape() == b.shape();
           });
  }
};

struct Trace {
  TraceCache::Body body = nullptr;
  Signature signature;
  Values results;
  Patterns result_patterns;
  std::vector<std::uint64_t> result_structure;
  /// For each host number among the arguments, the types that it must fit.
  std::vector<std::vector<DType>> number_types;
};

/// A trace planned for one way that its arguments lie in memory.
struct Replay {
  std::shared_ptr<const Trace> trace;
  std::vector<ArgumentKind> kinds;
  fusion::Options options;
  /// Absent if the function returns no arrays.
  std::optional<fusion::Program> program;
  /// What the function captured, by slot.
  std::vector<fusion::Binding> inputs;
};

const graph::Constant* as_scalar(const Value& value) {
  return value.rank() == 0 ? value.node->as<graph::Constant>() : nullptr;
}

std::int64_t byte_offset(const Value& value) {
  return value.node->storage(value.result).layout.offset * itemsize(value.dtype());
}

/// Two classes, so that slices at different offsets need few plans.
int alignment_class(const Value& value) {
  constexpr int vector_bytes = 16;
  const int alignment =
      fusion::alignment_of(*value.node->storage(value.result).memory, byte_offset(value));
  return alignment >= vector_bytes ? vector_bytes : itemsize(value.dtype());
}

ArgumentKind kind_of(const Value& value) {
  if (as_scalar(value) != nullptr) return {.is_scalar = true};
  return {value.node->storage(value.result).layout.strides, alignment_class(value)};
}

/// As `kind == kind_of(value)`, without allocating.
bool has_kind(const ArgumentKind& kind, const Value& value) {
  if (kind.is_scalar || as_scalar(value) != nullptr)
    return kind.is_scalar && as_scalar(value) != nullptr;
  return kind.alignment == alignment_class(value) &&
         kind.strides == value.node->storage(value.result).layout.strides;
}

/// A floating host number follows the widest floating array beside it, so that it loses no digits.
DType widest_float(const std::vector<Array>& arrays) {
  const auto is_wide = [](const Array& x) { return ArrayAccess::node(x) && x.dtype() == float64; };
  return std::ranges::any_of(arrays, is_wide) ? float64 : float32;
}

void convert_scalars(const Call& call, Leaves& leaves) {
  runtime::Context* context = nullptr;
  const DType widest = widest_float(leaves.arrays);
  for (const Array& array : leaves.arrays) {
    if (ArrayAccess::node(array)) context = &ArrayAccess::node(array)->context;
  }
  if (context == nullptr) context = &default_device().context();
  for (const auto& [position, scalar] : leaves.scalars) {
    DType type = graph::default_type(scalar);
    if (is_floating(type)) type = widest;
    const auto* large = std::get_if<std::uint64_t>(&scalar.value());
    if (large != nullptr && !std::in_range<std::int64_t>(*large)) type = uint64;
    // A number and an array of no axes promote differently, so they cannot share a trace.
    leaves.structure.push_back(position);
    leaves.arrays[position] =
        wrap(graph::constant(graph::scalar_bits(call, scalar, type), {}, type, *context));
  }
}

/// Computes once what a trace took from outside, so that replays do not compute it again.
void freeze_captures(const Call& call, const Trace& trace) {
  Values captured;
  {
    const auto lock = fusion::lock_graphs(trace.results.front().context());
    const graph::Topology graph(trace.results);
    for (int number = 0; number < graph.size(); ++number) {
      const graph::Node& node = graph[number].node();
      const auto is_argument = [&](const Value& own) { return own.node.get() == &node; };
      if (node.is<graph::Placeholder>() &&
          std::ranges::none_of(trace.signature.placeholders, is_argument)) {
        call.fail<InvalidArgument>(
            "the function uses an array from another trace, which has no value; pass it as an "
            "argument");
      }
      if (!node.is_traced() && !node.inputs().empty() &&
          (graph[number].is_held || node.is<graph::Reduce>())) {
        captured.push_back({*graph[number].reference});
      }
    }
  }
  if (!captured.empty()) evaluate(call, captured);
}

std::shared_ptr<const Trace> record(const Call& call, TraceCache::Body body, void* function,
                                    const Values& arguments, const Patterns& patterns,
                                    const Leaves& given) {
  auto trace =
      std::make_shared<Trace>(Trace{.body = body, .signature = {given.structure, patterns}});
  Values& placeholders = trace->signature.placeholders;
  for (const Value& argument : arguments) {
    placeholders.push_back(
        graph::placeholder(argument.shape(), argument.dtype(), argument.context()));
  }
  Leaves results;
  {
    const Tracing tracing;
    std::vector<Array> arrays = patterns.restore(placeholders);
    const HostNumbers numbers(widest_float(arrays));
    for (const auto& [position, scalar] : given.scalars) HostNumbers::add(placeholders[position]);
    results = body(function, {.arrays = std::move(arrays), .structure = given.structure});
    for (const auto& [position, scalar] : given.scalars) {
      trace->number_types.push_back(numbers.types_taken(placeholders[position]));
    }
  }
  trace->result_structure = std::move(results.structure);
  trace->result_patterns = Patterns(results.arrays);
  for (Array& array : results.arrays) {
    Value result = unwrap_stored(call, std::move(array));
    // An argument that arrives as a number has no memory to hand back.
    if (result.node->is<graph::Placeholder>() && result.rank() == 0) result = graph::copy(result);
    trace->results.push_back(std::move(result));
    require_same_device(call, (arguments.empty() ? trace->results : arguments).front(),
                        trace->results.back());
  }
  if (!trace->results.empty()) freeze_captures(call, *trace);
  return trace;
}

std::shared_ptr<const Replay> plan(std::shared_ptr<const Trace> trace, const Values& arguments) {
  auto replay = std::make_shared<Replay>(Replay{.trace = trace, .options = current_options()});
  for (const Value& argument : arguments) replay->kinds.push_back(kind_of(argument));
  if (trace->results.empty()) return replay;
  auto lock = fusion::lock_graphs(trace->results.front().context());
  const graph::Topology graph(trace->results);
  fusion::Plan plan = fusion::plan_replay(graph, trace->results, trace->signature.placeholders,
                                          replay->kinds, replay->options);
  replay->inputs = fusion::bind_inputs(plan, graph);
  lock.unlock();
  replay->program.emplace(std::move(plan));
  return replay;
}

void require_fit(const Call& call, const Scalar& number, const std::vector<DType>& types) {
  for (const DType type : types) graph::scalar_bits(call, number, type);
}

/// A call from within another trace or a gradient, which it becomes part of.
Leaves run_inline(const Call& call, TraceCache::Body body, void* function, Leaves leaves) {
  if (leaves.scalars.empty()) return body(function, std::move(leaves));
  const HostNumbers numbers(widest_float(leaves.arrays));
  std::vector<std::pair<Value, Scalar>> passed;
  for (const auto& [position, scalar] : leaves.scalars) {
    HostNumbers::add(
        passed.emplace_back(unwrap(call, Array(leaves.arrays[position])), scalar).first);
  }
  Leaves results = body(function, std::move(leaves));
  for (const auto& [value, scalar] : passed) require_fit(call, scalar, numbers.types_taken(value));
  return results;
}

Leaves run(const Replay& replay, const Values& arguments) {
  Leaves results{.structure = replay.trace->result_structure};
  if (!replay.program) return results;
  const fusion::Plan& plan = replay.program->plan();
  std::vector<fusion::Binding> bindings = replay.inputs;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    if (const graph::Constant* scalar = as_scalar(arguments[k])) {
      bindings[k].bits = scalar->bits;
    } else {
      bindings[k].memory = arguments[k].node->storage(arguments[k].result).memory;
      bindings[k].offset = byte_offset(arguments[k]);
    }
  }
  replay.program->replay(bindings);
  Values outputs;
  outputs.reserve(plan.outputs.size());
  for (std::size_t k = 0; k < plan.outputs.size(); ++k) {
    const Value& model = replay.trace->results[k];
    outputs.push_back(graph::data(fusion::storage_at(plan.outputs[k], model.dtype(), bindings),
                                  model.shape(), model.dtype(), model.context()));
  }
  results.arrays = replay.trace->result_patterns.restore(std::move(outputs));
  return results;
}

}  // namespace

struct TraceCache::State {
  static constexpr std::size_t capacity = 256;

  /// Held while tracing too, so the function never runs twice at once.
  std::mutex mutex;
  /// Most recently used first.
  std::list<std::shared_ptr<const Replay>> replays;

  std::shared_ptr<const Replay> find(const Call& call, Body body, void* function,
                                     const Values& arguments, const Patterns& patterns,
                                     const Leaves& given) {
    const std::scoped_lock lock(mutex);
    std::shared_ptr<const Trace> trace;
    for (auto at = replays.begin(); at != replays.end(); ++at) {
      const Replay& replay = **at;
      if (replay.trace->body != body ||
          !replay.trace->signature.matches(arguments, patterns, given.structure))
        continue;
      if (replay.options == current_options() &&
          std::ranges::equal(replay.kinds, arguments, has_kind)) {
        replays.splice(replays.begin(), replays, at);
        return replays.front();
      }
      trace = replay.trace;
    }
    if (!trace) trace = record(call, body, function, arguments, patterns, given);
    replays.push_front(plan(std::move(trace), arguments));
    if (replays.size() > capacity) replays.pop_back();
    return replays.front();
  }
};

TraceCache::TraceCache() : state_(std::make_shared<State>()) {}

Leaves TraceCache::call(Body body, void* function, Leaves leaves) const {
  const Call call{"compile"};
  if (!leaves.scalars.empty()) convert_scalars(call, leaves);
  if (Tracing::is_active() || Differentiating::is_active() ||
      std::ranges::any_of(leaves.arrays, carries_gradient)) {
    return run_inline(call, body, function, std::move(leaves));
  }

  const Patterns patterns(leaves.arrays);
  Values arguments;
  arguments.reserve(leaves.arrays.size());
  Values pending;
  for (Array& array : leaves.arrays) {
    const Value& value = arguments.emplace_back(unwrap_stored(call, std::move(array)));
    require_same_device(call, arguments.front(), value);
    if (!value.node->is_evaluated() && as_scalar(value) == nullptr) pending.push_back(value);
  }
  if (!pending.empty()) evaluate(call, pending);
  const std::shared_ptr<const Replay> replay =
      state_->find(call, body, function, arguments, patterns, leaves);
  for (std::size_t k = 0; k < leaves.scalars.size(); ++k) {
    require_fit(call, leaves.scalars[k].second, replay->trace->number_types[k]);
  }
  return run(*replay, arguments);
}

}  // namespace lanefuse::detail
