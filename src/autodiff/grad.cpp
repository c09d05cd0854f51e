#include <lanefuse/grad.hpp>

#include "autodiff/rules.hpp"
#include "fusion/executor.hpp"
#include "sparse/matrix.hpp"
#include "sparse/sample.hpp"

namespace lanefuse {

using namespace autodiff;

namespace {

/// An array as gradients see it: the stored values alone if it is sparse.
struct Stored {
  Stored(const Call& call, Array array) {
    if (const auto matrix = api::as_sparse(array)) pattern = matrix->pattern;
    values = api::unwrap_stored(call, std::move(array));
  }

  [[nodiscard]] const Shape& shape() const { return pattern ? pattern->shape() : values.shape(); }

  /// The array that has the same form, and `other` values.
  [[nodiscard]] Array with(Value other) const {
    return api::wrap(pattern ? sparse::handle({pattern, std::move(other)}) : std::move(other));
  }

  /// Checks a cotangent from the user, and gives it the form of `values`.
  [[nodiscard]] Value accept(const Call& call, Array given, std::string_view what) const {
    Value cotangent = api::unwrap(call, std::move(given));
    api::require_same_device(call, values, cotangent);
    if (cotangent.shape() != shape()) {
      call.fail<ShapeError>("{} has shape {}, but its cotangent has shape {}", what,
                            to_string(shape()), to_string(cotangent.shape()));
    }
    if (pattern) {
      const auto lock = fusion::lock_graphs(cotangent.context());
      cotangent = sparse::sample(cotangent.node, pattern)[cotangent.result];
    }
    return graph::cast(std::move(cotangent), values.dtype());
  }

  sparse::PatternRef pattern;
  Value values;
};

}  // namespace

struct detail::Derivation::State {
  [[nodiscard]] Leaves pull_back(const Call& at, const Values& cotangents) const {
    Backward backward(at, tape);
    for (std::size_t k = 0; k < results.size(); ++k) backward.add(results[k].values, cotangents[k]);
    backward.run();
    Leaves leaves{.structure = argument_structure};
    leaves.arrays.reserve(arguments.size());
    for (const Stored& argument : arguments)
      leaves.arrays.push_back(
          argument.with(or_zeros(backward.take(argument.values), argument.values)));
    return leaves;
  }

  Call call;
  std::vector<Stored> arguments;
  std::vector<std::uint64_t> argument_structure;
  std::vector<Stored> results;
  std::vector<std::uint64_t> result_structure;
  std::vector<Entry> tape;
};

detail::Derivation::Derivation(const char* operation, Caller caller, Leaves arguments,
                               const Body& body, Leaves& results) {
  const Call call{operation, caller};
  State state{.call = call, .argument_structure = arguments.structure};
  Recording recording;
  for (Array& array : arguments.arrays) {
    Stored& argument = state.arguments.emplace_back(call, std::move(array));
    if (!is_floating(argument.values.dtype())) {
      call.fail<TypeError>(
          "the array of shape {} to differentiate by is {}, which has no gradient; convert it with "
          "astype, or pass it in another argument",
          to_string(argument.shape()), to_string(argument.values.dtype()));
    }
    argument.values = recording.watch(std::move(argument.values));
    array = argument.with(argument.values);
  }
  results = body(std::move(arguments));
  state.tape = recording.finish();
  state.result_structure = results.structure;
  for (const Array& result : results.arrays) state.results.emplace_back(call, result);
  state_ = std::make_shared<const State>(std::move(state));
}

detail::Leaves detail::Derivation::pull_back(Leaves cotangents, Caller caller) const {
  const Call call{state_->call.operation, caller};
  if (cotangents.structure != state_->result_structure) {
    call.fail<InvalidArgument>(
        "the cotangent must have the form of the result, with the same lengths and names; it has "
        "{} arrays, and the result {}",
        cotangents.arrays.size(), state_->results.size());
  }
  Values accepted(cotangents.arrays.size());
  for (std::size_t k = 0; k < accepted.size(); ++k) {
    const Stored& result = state_->results[k];
    if (is_floating(result.values.dtype()))
      accepted[k] =
          result.accept(call, std::move(cotangents.arrays[k]), fmt::format("result {}", k));
  }
  return state_->pull_back(call, accepted);
}

detail::Leaves detail::Derivation::gradients() const {
  const Call& call = state_->call;
  const Stored& loss = state_->results.front();
  if (graph::element_count(loss.shape()) != 1) {
    call.fail<ShapeError>(
        "the function returns shape {}, not a single number; take its sum or mean, or use lf::vjp",
        to_string(loss.shape()));
  }
  if (!is_floating(loss.values.dtype())) {
    call.fail<TypeError>("the function returns {}, which has no gradient",
                         to_string(loss.values.dtype()));
  }
  return state_->pull_back(call, {sparse::filled_like(loss.values, 1, loss.values.dtype())});
}

bool detail::carries_gradient(const Array& x) {
  const graph::NodeRef& node = ArrayAccess::node(x);
  if (!node) return false;
  return graph::is_taped(sparse::is_handle(*node) ? node->inputs().front()
                                                  : Value{node, ArrayAccess::result(x)});
}

Array stop_gradient(Input x) {
  const Stored stored({"stop_gradient", x.caller}, x.array);
  return graph::is_taped(stored.values) ? stored.with(graph::alias(stored.values))
                                        : std::move(x.array);
}

Array custom_gradient(Input result, Inputs inputs, GradientRule rule) {
  const Call call{"custom_gradient", result.caller};
  const Stored given(call, std::move(result.array));
  if (!is_floating(given.values.dtype()))
    call.fail<TypeError>("the result is {}, which has no gradient",
                         to_string(given.values.dtype()));
  if (!rule) call.fail<InvalidArgument>("the rule is an empty function");
  std::vector<Stored> sources;
  Values values;
  values.reserve(inputs.arrays.size());
  for (Array& input : inputs.arrays)
    values.push_back(sources.emplace_back(call, std::move(input)).values);

  const auto pullback = [=, rule = std::move(rule)](const Value& cotangent) {
    std::vector<Array> returned = rule(given.with(cotangent));
    if (returned.size() != sources.size()) {
      call.fail<InvalidArgument>("the rule returns {} cotangents for {} inputs", returned.size(),
                                 sources.size());
    }
    Values accepted(sources.size());
    for (std::size_t k = 0; k < sources.size(); ++k) {
      if (detail::ArrayAccess::node(returned[k]))
        accepted[k] = sources[k].accept(call, std::move(returned[k]), fmt::format("input {}", k));
    }
    return accepted;
  };
  return given.with(graph::with_pullback(given.values, values, pullback));
}

}  // namespace lanefuse
