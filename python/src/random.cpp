#include <lanefuse/random.hpp>

#include "bind.hpp"

namespace lanefuse::python {

namespace {

/// A negative seed stands for its bits.
Array key_from(Scalar seed, const Device& device) {
  if (std::holds_alternative<double>(seed.value()))
    fail<TypeError>("random.key", "the seed must be an int");
  return random::key(
      std::visit([](auto bits) { return static_cast<std::uint64_t>(bits); }, seed.value()), device);
}

}  // namespace

void bind_random(Module& module) {
  nb::module_ scope = module.core.def_submodule("_random");
  define(scope, "key", key_from, "A key, which is an array. Use it once.", "seed"_a,
         "device"_a = nb::none());
  define(scope, "split", random::split, "Independent keys.", "key"_a, "count"_a = 2);
  define(scope, "fold_in", random::fold_in, "An independent key for each value of an integer.",
         "key"_a, "data"_a);
  const auto drawing = [&](const char* name, auto* function, const char* doc, DType type) {
    define(scope, name, function, doc, "key"_a, "shape"_a = nb::tuple(),
           "dtype"_a = to_string(type).data());
  };
  drawing("bits", random::bits, "Uniform over an unsigned type.", uint32);
  drawing("uniform", random::uniform, "Uniform on [0, 1).", float32);
  drawing("normal", random::normal, "Normal, with mean 0 and variance 1.", float32);
  define(
      scope, "integers",
      +[](Input key, const Shape& shape, Integer low, Integer high, DType type) {
        return random::integers(key, shape, low, high, type);
      },
      "Uniform from `low` up to but not including `high`.", "key"_a, "shape"_a, "low"_a, "high"_a,
      "dtype"_a = "int64");
  define(scope, "bernoulli", random::bernoulli, "True with the given probability.", "key"_a,
         "shape"_a, "probability"_a = 0.5);
}

}  // namespace lanefuse::python
