#pragma once

// Rearranging arrays. Everything here fuses into its consumer, and a view of an evaluated array
// shares its memory.

#include <optional>
#include <vector>

#include <lanefuse/array.hpp>

namespace lanefuse {

/// The same elements in row-major order. One extent may be -1, to be worked out.
LANEFUSE_API Array reshape(Input x, const Shape& shape);
/// The elements along one axis, in row-major order.
LANEFUSE_API Array flatten(Input x);
/// Inserts axes of extent 1, at those positions of the result.
LANEFUSE_API Array expand_dims(Input x, const Axes& axes = 0);
/// Removes axes of extent 1; by default all of them.
LANEFUSE_API Array squeeze(Input x, const Axes& axes = {});
LANEFUSE_API Array broadcast_to(Input x, const Shape& shape);
/// The arrays, each broadcast to their common shape.
LANEFUSE_API std::vector<Array> broadcast_arrays(Inputs arrays);
/// The shape that arrays of these shapes broadcast to.
LANEFUSE_API Shape broadcast_shapes(const std::vector<Shape>& shapes,
                                    Caller caller = Caller::current());

/// Axis k of the result is axis `order[k]` of `x`. By default the axes are reversed.
LANEFUSE_API Array permute_dims(Input x, const Axes& order = {});
/// Swaps the last two axes.
LANEFUSE_API Array matrix_transpose(Input x);
/// Moves each axis of `source` to its place in `destination`; the others keep their order.
LANEFUSE_API Array moveaxis(Input x, const Axes& source, const Axes& destination);
/// Reverses the order along axes.
LANEFUSE_API Array flip(Input x, const Axes& axes = {});

/// As `x[subscripts]`.
LANEFUSE_API Array slice(Input x, const std::vector<Subscript>& subscripts);
/// The slices at each position along an axis.
LANEFUSE_API std::vector<Array> unstack(Input x, Integer axis = 0);

/// For `sliding_window_view`.
struct WindowOptions {
  /// One for each extent of the window; by default the last axes.
  Axes axes = {};
  /// How far the window moves along each; by default 1.
  Shape steps = {};
};

/// Every position of a window. The windowed axes count positions, and the window's own axes follow
/// all of those of `x`.
LANEFUSE_API Array sliding_window_view(Input x, const Shape& window,
                                       const WindowOptions& options = {});

/// The same along one axis: windows of `size` elements, `step` apart, along a new last axis.
LANEFUSE_API Array unfold(Input x, Integer axis, Integer size, Integer step = 1);

/// Joins arrays along an existing axis, promoting their types.
LANEFUSE_API Array concat(Inputs arrays, Integer axis = 0);
/// Joins arrays of one shape along a new axis.
LANEFUSE_API Array stack(Inputs arrays, Integer axis = 0);
/// Shifts elements along axes; those that leave one end enter at the other.
LANEFUSE_API Array roll(Input x, Integer shift, const Axes& axes);
/// The same with a shift for each axis. An axis that is named twice is shifted by both.
LANEFUSE_API Array roll(Input x, const Shape& shifts, const Axes& axes);
/// Shifts in row-major order, keeping the shape.
LANEFUSE_API Array roll(Input x, Integer shift);

/// Repeats each element along an axis; without one, each of the flattened array.
LANEFUSE_API Array repeat(Input x, Integer count, std::optional<Integer> axis = {});
/// The same with a count for each position. The counts are evaluated to learn the result's shape,
/// so this throws while `compile` traces.
LANEFUSE_API Array repeat(Input x, Input counts, std::optional<Integer> axis = {});
/// Repeats the whole array along its last axes, adding axes in front if it has too few.
LANEFUSE_API Array tile(Input x, const Shape& repetitions);

/// How many elements `pad` adds at each end of an axis.
struct Padding {
  Integer before = 0;
  Integer after = 0;
};

/// For 1 2 3, padding by two in front gives: Constant v v, Edge 1 1, Reflect 3 2, Wrap 2 3.
enum class PadMode : std::uint8_t { Constant, Edge, Reflect, Wrap };

/// For `pad`. The value is for the mode Constant, and is zero by default.
struct PadOptions {
  PadMode mode = PadMode::Constant;
  Scalar value = false;
};

/// `widths` has one entry for each axis, or a single one for all: `pad(x, {{1, 1}, {0, 2}})`.
LANEFUSE_API Array pad(Input x, const std::vector<Padding>& widths, const PadOptions& options = {});

/// Replaces `axis` by the axes of `indices`; without an axis, indexes the flattened array. Negative
/// indices count from the end, and one out of range gives 0.
LANEFUSE_API Array take(Input x, Input indices, std::optional<Integer> axis = {});
/// Takes, at each position of `indices`, from the line of `x` through that position.
LANEFUSE_API Array take_along_axis(Input x, Input indices, Integer axis = -1);

// These two, like `x[mask]`, evaluate the condition to learn the result's shape. So they throw
// while `compile` traces. An element counts as true where it is not zero.

/// The slices along `axis` for which `condition`, with one element for each, is true. Without an
/// axis, selects from the flattened array.
LANEFUSE_API Array compress(Input condition, Input x, std::optional<Integer> axis = {});
/// For each axis, the coordinates of the true elements, in row-major order.
LANEFUSE_API std::vector<Array> nonzero(Input x);

/// `x` with `x[subscripts]` replaced by `values`, which broadcast and must promote to the type of
/// `x`. If nothing else holds `x` when it is evaluated, only the slice is written.
LANEFUSE_API Array update(Input x, const std::vector<Subscript>& subscripts, Operand values);

// The forms for an axis that is held as an Integer. They are templates so that a plain number,
// which converts to Axes as well, is not ambiguous.

template <class = void>
Array expand_dims(Input x, Integer axis) {
  return expand_dims(std::move(x), Axes{axis});
}
template <class = void>
Array moveaxis(Input x, Integer source, Integer destination) {
  return moveaxis(std::move(x), Axes{source}, Axes{destination});
}
template <class = void>
Array roll(Input x, Integer shift, Integer axis) {
  return roll(std::move(x), shift, Axes{axis});
}

}  // namespace lanefuse
