// Layer, and the layers that hold others.

#include <algorithm>

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/random.hpp>

#include "nn/operands.hpp"

namespace lanefuse::nn {

namespace {

/// Running a layer and destroying it both recurse through those within it.
constexpr int max_depth = 200;

/// The layers within another.
class Parts {
 public:
  explicit Parts(std::vector<Layer> layers) : layers_(std::move(layers)) {}

  [[nodiscard]] std::size_t size() const { return layers_.size(); }
  [[nodiscard]] const std::vector<Layer>& layers() const { return layers_; }

  [[nodiscard]] WeightSpecs specs() const {
    WeightSpecs all;
    for (std::size_t k = 0; k < layers_.size(); ++k) {
      for (const auto& [name, spec] : layers_[k].specs()) all.emplace(full_name(k, name), spec);
    }
    return all;
  }

  [[nodiscard]] Array run(std::size_t k, const Weights& weights, const Array& x,
                          const Layer::Pass& pass) const {
    Weights own;
    for (const auto& [name, spec] : layers_[k].specs())
      own.emplace(name, weights.at(full_name(k, name)));
    RunOptions options;
    if (pass.key)
      options.key = random::fold_in({*pass.key, pass.caller}, static_cast<std::int64_t>(k));
    try {
      return layers_[k](own, {x, pass.caller}, options);
    } catch (const ShapeError& error) {
      throw ShapeError(fmt::format("layer {}: {}", k, error.what()));
    }
  }

 private:
  static std::string full_name(std::size_t k, const std::string& name) {
    return fmt::format("{}.{}", k, name);
  }

  std::vector<Layer> layers_;
};

/// The function of a layer that holds others. Layer knows this type, and so learns its own depth.
struct Container {
  Parts parts;
  std::function<Array(const Parts&, const Weights&, const Array&, const Layer::Pass&)> run;

  Array operator()(const Weights& weights, const Array& x, const Layer::Pass& pass) const {
    return run(parts, weights, x, pass);
  }
};

Layer in_turn(const Parts& all) {
  const auto run = [](const Parts& parts, const Weights& weights, Array x,
                      const Layer::Pass& pass) {
    for (std::size_t k = 0; k < parts.size(); ++k) x = parts.run(k, weights, x, pass);
    return x;
  };
  return {all.specs(), Container{all, run}};
}

Layer side_by_side(const Call& made, const Parts& all, Array (*combine)(Operand, Operand)) {
  if (all.size() == 0) made.fail<InvalidArgument>("there are no branches");
  const auto run = [=](const Parts& parts, const Weights& weights, const Array& x,
                       const Layer::Pass& pass) {
    Array total = parts.run(0, weights, x, pass);
    for (std::size_t k = 1; k < parts.size(); ++k) {
      Array next = parts.run(k, weights, x, pass);
      if (next.shape() != total.shape()) {
        Call{made.operation, pass.caller}.fail<ShapeError>(
            "branch {} gives shape {}, but the first gives {}", k, to_string(next.shape()),
            to_string(total.shape()));
      }
      total = combine(std::move(total), {std::move(next), pass.caller});
    }
    return total;
  };
  return {all.specs(), Container{all, run}};
}

}  // namespace

struct Layer::Definition {
  WeightSpecs specs;
  Forward forward;
  int depth = 0;
};

Layer::Layer(WeightSpecs specs, Forward forward) {
  if (!forward) fail<InvalidArgument>("nn::Layer: the function is empty");
  int depth = 0;
  if (const auto* container = forward.target<Container>()) {
    for (const Layer& part : container->parts.layers())
      depth = std::max(depth, part.definition_->depth + 1);
  }
  if (depth > max_depth) {
    fail<InvalidArgument>(
        "nn::Layer: layers nest more than {} deep, which is the limit; list them in one Sequential",
        max_depth);
  }
  definition_ =
      std::make_shared<Definition>(Definition{std::move(specs), std::move(forward), depth});
}

const WeightSpecs& Layer::specs() const { return definition_->specs; }

Weights Layer::init(Input key, DType type) const {
  const Call call{"nn::Layer::init", key.caller};
  if (!is_floating(type)) call.fail<TypeError>("weights are floats, not {}", to_string(type));
  const std::vector<Array> keys = random::split({key.array, key.caller}, specs().size());
  Weights weights;
  for (const auto& [name, spec] : specs()) {
    weights.emplace(name, spec.draw ? spec.draw(keys[weights.size()], spec.shape, type)
                                    : zeros(spec.shape, type, key.array.device(), key.caller));
  }
  if (const auto problem = mismatch(weights, specs())) call.fail<ShapeError>("{}", *problem);
  for (const auto& [name, weight] : weights) {
    if (!is_floating(weight.dtype()))
      call.fail<TypeError>("'{}' is drawn as {}, not floating", name, to_string(weight.dtype()));
  }
  return weights;
}

Array Layer::operator()(const Weights& weights, Input x, const RunOptions& options) const {
  const Call call{"nn::Layer", x.caller};
  api::unwrap_stored(call, Array(x.array));
  if (const auto problem = mismatch(weights, specs()))
    call.fail<ShapeError>("the weights do not fit: {}", *problem);
  const Array input = std::move(x.array);
  Array result = definition_->forward(weights, input, {options.key, x.caller});
  if (!detail::ArrayAccess::node(result))
    call.fail<InvalidArgument>("the layer's function returns an Array that holds nothing");
  return result;
}

Sequential::Sequential(std::vector<Layer> layers) : Layer(in_turn(Parts(std::move(layers)))) {}

AddBranches::AddBranches(std::vector<Layer> branches, Caller caller)
    : Layer(side_by_side({"nn::AddBranches", caller}, Parts(std::move(branches)), add)) {}

MultiplyBranches::MultiplyBranches(std::vector<Layer> branches, Caller caller)
    : Layer(side_by_side({"nn::MultiplyBranches", caller}, Parts(std::move(branches)), multiply)) {}

}  // namespace lanefuse::nn
