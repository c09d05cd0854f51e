#pragma once

// Reductions. Floats are combined in blocks and trees that the shape and the device fix, so results
// are accurate and repeat bit for bit.

#include <optional>
#include <tuple>
#include <vector>

#include <lanefuse/array.hpp>
#include <lanefuse/monoid.hpp>

namespace lanefuse {

/// ReduceOptions for `sum` and `prod`.
struct SumOptions {
  Axes axes = {};
  bool keepdims = false;
  /// The type to convert to first. By default integers and bools widen to 64 bits.
  std::optional<DType> dtype = {};
};

/// ReduceOptions for `var` and `std`.
struct VarianceOptions {
  Axes axes = {};
  bool keepdims = false;
  /// Subtracted from the count in the divisor; 1 gives the sample variance.
  double correction = 0;
};

/// ReduceOptions for `vector_norm`.
struct NormOptions {
  Axes axes = {};
  bool keepdims = false;
  /// The p of the p-norm. 0 counts what is not zero, and the infinities give the extreme
  /// magnitudes.
  double ord = 2;
};

/// Which axes a reduction removes.
struct ReduceOptions {
  /// By default, all of them.
  Axes axes = {};
  /// Leaves the reduced axes in place, with extent 1.
  bool keepdims = false;

  operator SumOptions() const { return {axes, keepdims}; }
  operator VarianceOptions() const { return {axes, keepdims}; }
  operator NormOptions() const { return {axes, keepdims}; }
};

/// No elements give 0 and 1.
LANEFUSE_API Array sum(Input x, const SumOptions& options = {});
LANEFUSE_API Array prod(Input x, const SumOptions& options = {});

/// Integers give float32, and no elements give NaN.
LANEFUSE_API Array mean(Input x, const ReduceOptions& options = {});
LANEFUSE_API Array var(Input x, const VarianceOptions& options = {});
LANEFUSE_API Array std(Input x, const VarianceOptions& options = {});

/// The p-th root of the sum of |x|^p, which may overflow. Integers give float32. For a positive p,
/// the gradient of a norm of 0 is 0.
LANEFUSE_API Array vector_norm(Input x, const NormOptions& options = {});

/// NaN propagates. Reducing over no elements throws.
LANEFUSE_API Array min(Input x, const ReduceOptions& options = {});
LANEFUSE_API Array max(Input x, const ReduceOptions& options = {});

/// The position of the first NaN or else the first extreme value, counted row-major over the
/// reduced axes. Reducing over no elements throws.
LANEFUSE_API Array argmin(Input x, const ReduceOptions& options = {});
LANEFUSE_API Array argmax(Input x, const ReduceOptions& options = {});

/// An element counts as true where it is not zero.
LANEFUSE_API Array any(Input x, const ReduceOptions& options = {});
LANEFUSE_API Array all(Input x, const ReduceOptions& options = {});
LANEFUSE_API Array count_nonzero(Input x, const ReduceOptions& options = {});

/// Combines elements with a monoid, in row-major order. No elements give the neutral element.
LANEFUSE_API Array reduce(Input x, const Monoid& monoid, const ReduceOptions& options = {});
/// With a monoid over tuples: one array for each part, broadcast together.
LANEFUSE_API std::vector<Array> reduce(Inputs parts, const Monoid& monoid,
                                       const ReduceOptions& options = {});
inline std::vector<Array> reduce(std::initializer_list<Input> parts, const Monoid& monoid,
                                 const ReduceOptions& options = {},
                                 Caller caller = Caller::current()) {
  return reduce(Inputs(parts, caller), monoid, options);
}

/// A tuple of parts gives a tuple.
template <class... Parts>
std::tuple<detail::ArrayFor<Parts>...> reduce(std::tuple<Parts...> parts, const Monoid& monoid,
                                              const ReduceOptions& options = {},
                                              Caller caller = Caller::current()) {
  return detail::to_tuple<sizeof...(Parts)>(
      reduce(Inputs(std::move(parts), caller), monoid, options));
}

/// For `scan`.
struct ScanOptions {
  /// May be left out for an array of one axis.
  std::optional<Integer> axis = {};
  /// Starts each line with the neutral element, making it one longer.
  bool include_initial = false;
};

/// Combines each element with all those before it along an axis, in order. The type is kept.
LANEFUSE_API Array scan(Input x, const Monoid& monoid, const ScanOptions& options = {});
/// With a monoid over tuples: one array for each part, broadcast together.
LANEFUSE_API std::vector<Array> scan(Inputs parts, const Monoid& monoid,
                                     const ScanOptions& options = {});
inline std::vector<Array> scan(std::initializer_list<Input> parts, const Monoid& monoid,
                               const ScanOptions& options = {}, Caller caller = Caller::current()) {
  return scan(Inputs(parts, caller), monoid, options);
}

/// A tuple of parts gives a tuple.
template <class... Parts>
std::tuple<detail::ArrayFor<Parts>...> scan(std::tuple<Parts...> parts, const Monoid& monoid,
                                            const ScanOptions& options = {},
                                            Caller caller = Caller::current()) {
  return detail::to_tuple<sizeof...(Parts)>(
      scan(Inputs(std::move(parts), caller), monoid, options));
}

/// For `cumulative_sum` and its kin.
struct CumulativeOptions {
  /// May be left out for an array of one axis.
  std::optional<Integer> axis = {};
  /// As for `sum`.
  std::optional<DType> dtype = {};
  /// Starts each line with the neutral element, making it one longer.
  bool include_initial = false;
};

/// Running totals along an axis. NaN propagates through the last two, which keep the type.
LANEFUSE_API Array cumulative_sum(Input x, const CumulativeOptions& options = {});
LANEFUSE_API Array cumulative_prod(Input x, const CumulativeOptions& options = {});
LANEFUSE_API Array cumulative_min(Input x, const CumulativeOptions& options = {});
LANEFUSE_API Array cumulative_max(Input x, const CumulativeOptions& options = {});

/// For `diff`.
struct DiffOptions {
  Integer axis = -1;
  /// How many times to take differences.
  Integer n = 1;
  /// Joined to `x` along the axis first. An array of no axes stands for one slice.
  std::optional<Array> prepend = {};
  std::optional<Array> append = {};
};

/// Each element minus the one before it along an axis; for bools, whether they differ.
LANEFUSE_API Array diff(Input x, const DiffOptions& options = {});

/// The matrix product, with the standard's rules for vectors and batches. A small one, or one with
/// an extent of at most 16, fuses with both operands; any other is a kernel of its own.
LANEFUSE_API Array matmul(Input a, Input b);
/// Dot products along an axis, the other axes broadcasting.
LANEFUSE_API Array vecdot(Input a, Input b, Integer axis = -1);
/// Sums products over the last `count` axes of `a` and the first of `b`, as one `matmul`. The
/// result has the other axes of `a`, and then those of `b`.
LANEFUSE_API Array tensordot(Input a, Input b, Integer count = 2);
/// The same over pairs of axes.
LANEFUSE_API Array tensordot(Input a, Input b, const Axes& a_axes, const Axes& b_axes);
/// The product of each element of one vector with each of another, as a matrix.
LANEFUSE_API Array outer(Input a, Input b);

}  // namespace lanefuse
