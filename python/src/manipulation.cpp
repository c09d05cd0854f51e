#include <lanefuse/manipulation.hpp>

#include "bind.hpp"
#include "choices.hpp"

namespace lanefuse::python {

/// NumPy's: one width, one pair for every axis, or a pair for each.
template <>
struct Conversion<std::vector<Padding>> {
  static constexpr auto name = nb::detail::const_name(
      "lanefuse._typing.ShapeLike | collections.abc.Sequence[lanefuse._typing.ShapeLike]");

  static std::vector<Padding> from(nb::handle object, const Site& site) {
    const bool is_nested =
        is_list_or_tuple(object) && nb::len(object) > 0 && is_list_or_tuple(object[0]);
    if (!is_nested) return {pair(object, site)};
    std::vector<Padding> widths;
    for (const nb::handle item : object) widths.push_back(pair(item, site));
    return widths;
  }

  static Padding pair(nb::handle object, const Site& site) {
    const Shape widths = convert<Shape>(object, site);
    if (widths.empty() || widths.size() > 2) {
      fail<ShapeError>(site.operation, "an axis takes one width or two, not " + to_string(widths));
    }
    return {widths.front(), widths.back()};
  }
};

namespace {

Array padded(Input x, const std::vector<Padding>& widths, const std::string& mode, Scalar value) {
  using enum PadMode;
  return pad(x, widths,
             {chosen<PadMode>(
                  "pad", mode,
                  {{"constant", Constant}, {"edge", Edge}, {"reflect", Reflect}, {"wrap", Wrap}}),
              value});
}

Array joined(Inputs arrays, std::optional<Integer> axis) {
  if (!axis) {
    for (Array& array : arrays.arrays) array = flatten(std::move(array));
  }
  return concat(std::move(arrays), axis.value_or(0));
}

}  // namespace

void bind_manipulation(Module& module) {
  nb::module_& core = module.core;
  const auto every_axis = "axis"_a = nb::none();
  define(
      core, "reshape",
      +[](Input x, const Shape& shape, std::optional<bool> /*copy*/) { return reshape(x, shape); },
      "The same elements in row-major order. One extent may be -1.", "x"_a, "shape"_a,
      nb::kw_only(), "copy"_a = nb::none());
  module.array.def(
      "reshape",
      [](Given<Input> self, const nb::args& shape) {
        return adapted("reshape", reshape)(self,
                                           {shape.size() == 1 ? shape[0] : nb::handle(shape)});
      },
      "The same elements in row-major order. Takes a shape, or its extents.");
  define_with_method(module, "flatten", flatten,
                     "The elements along one axis, in row-major order.");
  define(
      core, "expand_dims", +[](Input x, const Axes& axes) { return expand_dims(x, axes); },
      "Inserts an axis of extent 1.", "x"_a, "axis"_a = 0);
  define_with_method(module, "squeeze", squeeze, "Removes axes of extent 1.", every_axis);
  define(core, "broadcast_to", broadcast_to, "Repeats it to a shape, at no cost.", "x"_a,
         "shape"_a);
  core.def(
      "broadcast_arrays",
      [](const nb::args& arrays) {
        return adapted("broadcast_arrays", broadcast_arrays)({arrays});
      },
      "The arrays, each broadcast to their common shape.");
  define(core, "permute_dims", permute_dims, "Axis k of the result is axis `axes[k]` of `x`.",
         "x"_a, "axes"_a = nb::none());
  define(core, "matrix_transpose", matrix_transpose, "Swaps the last two axes.", "x"_a);
  define(
      core, "moveaxis",
      +[](Input x, const Axes& from, const Axes& to) { return moveaxis(x, from, to); },
      "Moves an axis.", "x"_a, "source"_a, "destination"_a);
  define(core, "flip", flip, "Reverses the order along axes.", "x"_a, every_axis);
  define(core, "unstack", unstack, "The slices at each position along an axis.", "x"_a,
         "axis"_a = 0);
  define(core, "concat", joined, "Joins arrays along an axis; with None, flattened.", "arrays"_a,
         "axis"_a.none() = 0);
  define(core, "stack", stack, "Joins arrays of one shape along a new axis.", "arrays"_a,
         "axis"_a = 0);
  define(
      core, "roll",
      +[](Input x, Integer shift, std::optional<Integer> axis) {
        return axis ? roll(x, shift, *axis) : roll(x, shift);
      },
      "Shifts elements; those that leave one end enter at the other.", "x"_a, "shift"_a,
      every_axis);
  define(core, "pad", padded, "As NumPy's, in the modes constant, edge, reflect and wrap.", "x"_a,
         "pad_width"_a, "mode"_a = "constant", nb::kw_only(), "constant_values"_a = false);
  define(
      core, "sliding_window_view",
      +[](Input x, const Shape& window, const Axes& axes, const Shape& steps) {
        return sliding_window_view(x, window, {axes, steps});
      },
      "Every position of a window, whose axes come last.", "x"_a, "window_shape"_a, every_axis,
      nb::kw_only(), "steps"_a = nb::tuple());
  define(core, "unfold", unfold, "Windows along one axis, `step` apart, along a new last axis.",
         "x"_a, "axis"_a, "size"_a, "step"_a = 1);
}

}  // namespace lanefuse::python
