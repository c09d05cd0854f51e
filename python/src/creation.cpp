#include <lanefuse/creation.hpp>

#include "bind.hpp"
#include "choices.hpp"

namespace lanefuse::python {

namespace {

using Type = std::optional<DType>;

/// `value` wherever `model` has an element, on its device unless another is given.
Array filled_like(const Input& model, Scalar value, Type dtype, const Device& device) {
  return full(model.array.shape(), value, dtype.value_or(model.array.dtype()), device);
}

template <int value>
Array filled(const Shape& shape, Type dtype, const Device& device) {
  return full(shape, value, dtype.value_or(float32), device);
}

template <int value>
Array filled_like(const Input& model, Type dtype, const Device& device) {
  return filled_like(model, value, dtype, device);
}

}  // namespace

void bind_creation(Module& module) {
  nb::module_& core = module.core;
  const auto dtype = "dtype"_a = nb::none();
  const auto device = "device"_a = nb::none();
  const auto shaped = [&](const char* name, auto* function, const char* doc) {
    define(core, name, function, doc, "shape"_a, dtype, nb::kw_only(), device);
  };
  const auto modelled = [&](const char* name, Array (*function)(const Input&, Type, const Device&),
                            const char* doc) {
    define(core, name, function, doc, "x"_a, dtype, nb::kw_only(), device);
  };
  shaped("zeros", filled<0>, "Zeros, by default of float32. Like any formula, it takes no memory.");
  shaped("ones", filled<1>, "Ones, by default of float32.");
  shaped("empty", filled<0>, "Zeros, which cost nothing.");
  modelled("zeros_like", filled_like<0>, "Zeros with the shape, type and device of `x`.");
  modelled("ones_like", filled_like<1>, "Ones with the shape, type and device of `x`.");
  modelled("empty_like", filled_like<0>, "As `zeros_like`.");
  define(
      core, "full",
      +[](const Shape& shape, Scalar value, Type type, const Device& place) {
        return full(shape, value, type, place);
      },
      "One number everywhere.", "shape"_a, "fill_value"_a, dtype, nb::kw_only(), device);
  define(
      core, "full_like",
      +[](const Input& x, Scalar value, Type type, const Device& place) {
        return filled_like(x, value, type, place);
      },
      "One number, with the shape, type and device of `x`.", "x"_a, "fill_value"_a, dtype,
      nb::kw_only(), device);
  define(
      core, "arange",
      +[](Scalar start, std::optional<Scalar> stop, Scalar step, Type type, const Device& place) {
        return arange(stop ? start : 0, stop.value_or(start), step, type, place);
      },
      "`start`, `start + step` and so on, short of `stop`.", "start"_a, "stop"_a = nb::none(),
      "step"_a = 1, nb::kw_only(), dtype, device);
  define(
      core, "linspace",
      +[](double start, double stop, Integer count, Type type, const Device& place, bool endpoint) {
        return linspace(start, stop, count, {endpoint}, type.value_or(float32), place);
      },
      "Evenly spaced values.", "start"_a, "stop"_a, "num"_a, nb::kw_only(), dtype, device,
      "endpoint"_a = true);
  define(
      core, "eye",
      +[](Integer rows, std::optional<Integer> columns, Integer k, Type type, const Device& place) {
        return eye(rows, columns.value_or(rows), k, type.value_or(float32), place);
      },
      "A matrix with ones on diagonal `k`.", "n_rows"_a, "n_cols"_a = nb::none(), "k"_a = 0,
      nb::kw_only(), dtype, device);
  define(core, "tril", tril, "Zeroes each matrix above diagonal `k`.", "x"_a, "k"_a = 0);
  define(core, "triu", triu, "Zeroes each matrix below diagonal `k`.", "x"_a, "k"_a = 0);
  core.def(
      "meshgrid",
      [](const nb::args& arrays, const std::string& indexing) {
        using enum GridIndexing;
        return adapted("meshgrid", meshgrid)(
            {arrays}, chosen<GridIndexing>("meshgrid", indexing, {{"xy", XY}, {"ij", IJ}}));
      },
      "Each vector, broadcast along an axis of its own.", "arrays"_a, "indexing"_a = "xy");
}

}  // namespace lanefuse::python
