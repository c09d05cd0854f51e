#include "nn/operands.hpp"

#include <cmath>

#include "array/primitives.hpp"
#include "array/types.hpp"

namespace lanefuse::nn {

Array floats(const Call& call, Array x) {
  api::Value value = api::unwrap(call, std::move(x));
  const DType type = graph::floating(value.dtype());
  return api::wrap(graph::cast(std::move(value), type));
}

Array integers(const Call& call, Array x, std::string_view what, const Array& beside) {
  x = on_device_of(call, std::move(x), beside);
  if (!is_integer(x.dtype()))
    call.fail<TypeError>("the {} are {}, not integers", what, to_string(x.dtype()));
  return std::move(x).to_dense();
}

Array on_device_of(const Call& call, Array x, const Array& beside) {
  api::require_same_device(call, api::unwrap_stored(call, Array(beside)),
                           api::unwrap_stored(call, Array(x)));
  return x;
}

void check_bias(const Call& call, const std::optional<Array>& bias, const Array& weight) {
  if (bias && on_device_of(call, *bias, weight).shape() != Shape{weight.shape(0)}) {
    call.fail<ShapeError>("the bias has shape {}, but a weight of shape {} has {} outputs",
                          to_string(bias->shape()), to_string(weight.shape()), weight.shape(0));
  }
}

void require_at_least(const Call& call, std::string_view what, std::int64_t value,
                      std::int64_t least) {
  // Products of two of these must not overflow.
  constexpr std::int64_t most = std::int64_t{1} << 30;
  if (value < least || value > most)
    call.fail<InvalidArgument>("{} is {}; it must be from {} to {}", what, value, least, most);
}

void check_probability(const Call& call, double probability) {
  if (std::isnan(probability) || probability < 0 || probability > 1)
    call.fail<InvalidArgument>("probability {} is not between 0 and 1", probability);
}

std::optional<std::string> mismatch(const Weights& arrays, const WeightSpecs& specs) {
  for (const auto& [name, spec] : specs) {
    const auto found = arrays.find(name);
    if (found == arrays.end() || !detail::ArrayAccess::node(found->second))
      return fmt::format("'{}' of shape {} is missing", name, to_string(spec.shape));
    if (found->second.shape() != spec.shape) {
      return fmt::format("'{}' has shape {}, but should have {}", name,
                         to_string(found->second.shape()), to_string(spec.shape));
    }
  }
  for (const auto& [name, array] : arrays) {
    if (!specs.contains(name)) return fmt::format("'{}' is not expected", name);
  }
  return std::nullopt;
}

}  // namespace lanefuse::nn
