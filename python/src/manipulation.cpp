#include <lanefuse/exchange.hpp>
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

Array reshaped(Input x, const Shape& shape, std::optional<bool> copy) {
  if (copy == true && x.array.is_evaluated()) x = owned(std::move(x));
  return reshape(std::move(x), shape);
}

Array rolled(Input x, const Shape& shifts, const Axes& axes) {
  if (axes.list()) return roll(std::move(x), shifts, axes);
  if (shifts.size() != 1) fail<InvalidArgument>("roll", "several shifts need as many axes");
  return roll(std::move(x), shifts.front());
}

Array repeated(Input x, Operand counts, std::optional<Integer> axis) {
  if (!counts.scalar) return repeat(std::move(x), std::move(counts.array), axis);
  const auto* count = std::get_if<std::int64_t>(&counts.scalar->value());
  if (count == nullptr) fail<TypeError>("repeat", "the count must be an int of 64 bits");
  return repeat(std::move(x), *count, axis);
}

Array swapped(Input x, Integer first, Integer second) {
  const auto from_front = [&](std::int64_t axis) {
    return axis < 0 ? axis + x.array.ndim() : axis;
  };
  if (from_front(first) == from_front(second)) return moveaxis(std::move(x), first, second);
  return moveaxis(std::move(x), Axes{first, second}, Axes{second, first});
}

/// NumPy's methods take either a tuple or its items.
nb::handle tuple_among(const nb::args& given) {
  return given.size() == 1 ? given[0] : nb::handle(given);
}

}  // namespace

void bind_manipulation(Module& module) {
  nb::module_& core = module.core;
  const auto every_axis = "axis"_a = nb::none();
  define(core, "reshape", reshaped, "The same elements in row-major order. One extent may be -1.",
         "x"_a, "shape"_a, nb::kw_only(), "copy"_a = nb::none());
  module.array.def(
      "reshape",
      [](Given<Input> self, const nb::args& shape) {
        return adapted("reshape", reshape)(self, {tuple_among(shape)});
      },
      "The same elements in row-major order. Takes a shape, or its extents.");
  for (const char* name : {"flatten", "ravel"}) {
    define_with_method(module, name, flatten, "The elements along one axis, in row-major order.");
  }
  define(
      core, "expand_dims", +[](Input x, const Axes& axes) { return expand_dims(x, axes); },
      "Inserts axes of extent 1.", "x"_a, "axis"_a = 0);
  define_with_method(module, "squeeze", squeeze, "Removes axes of extent 1.", every_axis);
  define(core, "broadcast_to", broadcast_to, "Repeats it to a shape, at no cost.", "x"_a,
         "shape"_a);
  core.def(
      "broadcast_arrays",
      [](const nb::args& arrays) {
        return adapted("broadcast_arrays", broadcast_arrays)({arrays});
      },
      "The arrays, each broadcast to their common shape.");
  core.def(
      "broadcast_shapes",
      [](const nb::args& given) {
        std::vector<Shape> shapes;
        shapes.reserve(given.size());
        for (const nb::handle shape : given) {
          shapes.push_back(convert<Shape>(shape, {"broadcast_shapes"}));
        }
        return broadcast_shapes(shapes);
      },
      "The shape that arrays of these shapes broadcast to.");
  module.array.def(
      "transpose",
      [](Given<Input> self, const nb::args& axes) {
        return adapted("transpose", permute_dims)(self,
                                                  {axes.empty() ? Py_None : tuple_among(axes)});
      },
      "As `permute_dims`. By default the axes are reversed.");
  define_with_method(module, "swapaxes", swapped, "Swaps two axes.", "axis1"_a, "axis2"_a);
  define(core, "permute_dims", permute_dims, "Axis k of the result is axis `axes[k]` of `x`.",
         "x"_a, "axes"_a = nb::none());
  define(core, "matrix_transpose", matrix_transpose, "Swaps the last two axes.", "x"_a);
  define(
      core, "moveaxis",
      +[](Input x, const Axes& from, const Axes& to) { return moveaxis(x, from, to); },
      "Moves axes; the others keep their order.", "x"_a, "source"_a, "destination"_a);
  define(core, "flip", flip, "Reverses the order along axes.", "x"_a, every_axis);
  define(core, "unstack", unstack, "The slices at each position along an axis.", "x"_a,
         "axis"_a = 0);
  define(core, "concat", joined, "Joins arrays along an axis; with None, flattened.", "arrays"_a,
         "axis"_a.none() = 0);
  define(core, "stack", stack, "Joins arrays of one shape along a new axis.", "arrays"_a,
         "axis"_a = 0);
  define(core, "roll", rolled, "Shifts elements; those that leave one end enter at the other.",
         "x"_a, "shift"_a, every_axis);
  define_with_method(module, "repeat", repeated,
                     "Repeats each element along an axis, by one count or by one for each.",
                     "repeats"_a, every_axis);
  define(core, "tile", tile, "Repeats the whole array along its last axes.", "x"_a,
         "repetitions"_a);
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
