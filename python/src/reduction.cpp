#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduction.hpp>

#include "bind.hpp"

namespace lanefuse::python {

/// The `axes` of `tensordot`.
struct Contraction {
  std::optional<Integer> count = {};
  Axes of_first = {};
  Axes of_second = {};
};

template <>
struct Conversion<Contraction> {
  static constexpr auto name =
      nb::detail::const_name("int | collections.abc.Sequence[lanefuse._typing.AxesLike]");

  static Contraction from(nb::handle object, const Site& site) {
    if (!is_list_or_tuple(object)) return {convert<Integer>(object, site)};
    if (nb::len(object) != 2) {
      fail<InvalidArgument>(site.operation, "'axes' must be a count, or the axes of each array");
    }
    return {{}, convert<Shape>(object[0], site), convert<Shape>(object[1], site)};
  }
};

namespace {

using Type = std::optional<DType>;

template <Array (*function)(Input, const ReduceOptions&)>
Array reduced(Input x, const Axes& axes, bool keepdims) {
  return function(std::move(x), {axes, keepdims});
}

template <Array (*function)(Input, const SumOptions&)>
Array totalled(Input x, const Axes& axes, Type dtype, bool keepdims) {
  return function(std::move(x), {axes, keepdims, dtype});
}

template <Array (*function)(Input, const VarianceOptions&)>
Array spread(Input x, const Axes& axes, double correction, bool keepdims) {
  return function(std::move(x), {axes, keepdims, correction});
}

template <Array (*function)(Input, const CumulativeOptions&)>
Array running(Input x, std::optional<Integer> axis, Type dtype, bool include_initial) {
  return function(std::move(x), {axis, dtype, include_initial});
}

/// NumPy's form, which flattens unless it is given an axis.
template <Array (*function)(Input, const CumulativeOptions&)>
Array running_flat(Input x, std::optional<Integer> axis, Type dtype) {
  return function(axis ? std::move(x.array) : flatten(std::move(x)), {axis, dtype});
}

Array differences(Input x, Integer axis, Integer n, std::optional<Operand> before,
                  std::optional<Operand> after) {
  const auto edge = [&](const std::optional<Operand>& given) -> std::optional<Array> {
    if (!given) return std::nullopt;
    if (!given->scalar) return given->array;
    return full({}, *given->scalar, result_type(x.array.dtype(), *given->scalar), x.array.device());
  };
  const DiffOptions options{axis, n, edge(before), edge(after)};
  return diff(std::move(x), options);
}

Array contracted(Input a, Input b, const Contraction& axes) {
  if (axes.count) return tensordot(std::move(a), std::move(b), *axes.count);
  return tensordot(std::move(a), std::move(b), axes.of_first, axes.of_second);
}

Array dot(Input a, Input b) {
  if (a.array.ndim() == 0 || b.array.ndim() == 0) return std::move(a.array) * std::move(b.array);
  if (b.array.ndim() <= 2) return matmul(std::move(a), std::move(b));
  return tensordot(std::move(a), std::move(b), -1, -2);
}

}  // namespace

void bind_reduction(Module& module) {
  const auto axis = "axis"_a = nb::none();
  const auto dtype = "dtype"_a = nb::none();
  const auto keepdims = "keepdims"_a = false;
  // A function's axes are named, so that max(x, 0) cannot pass for ReLU. A method's need not be.
  const auto reduction = [&](const char* name, auto* function, const char* doc,
                             const auto&... more) {
    define(module.core, name, function, doc, "x"_a, nb::kw_only(), axis, more..., keepdims);
    define(module.array, name, function, doc, axis, nb::kw_only(), more..., keepdims);
  };
  reduction("mean", reduced<mean>, "The mean. Integers give float32.");
  reduction("min", reduced<min>, "The least element. NaN propagates.");
  reduction("max", reduced<max>, "The greatest element. NaN propagates.");
  reduction("argmin", reduced<argmin>, "The position of the first least element.");
  reduction("argmax", reduced<argmax>, "The position of the first greatest element.");
  reduction("any", reduced<any>, "Whether any element is not zero.");
  reduction("all", reduced<all>, "Whether no element is zero.");
  reduction("count_nonzero", reduced<count_nonzero>, "How many elements are not zero.");
  reduction("sum", totalled<sum>, "The sum. By default, integers and bools widen to 64 bits.",
            dtype);
  reduction("prod", totalled<prod>, "The product, with the types of `sum`.", dtype);
  const auto correction = "correction"_a = 0.0;
  reduction("var", spread<var>, "The variance. A correction of 1 gives the sample's.", correction);
  reduction("std", spread<lanefuse::std>, "The square root of `var`.", correction);

  const auto cumulative = [&](const char* name, auto* function, const char* doc) {
    define(module.core, name, function, doc, "x"_a, nb::kw_only(), axis, dtype,
           "include_initial"_a = false);
  };
  cumulative("cumulative_sum", running<cumulative_sum>, "Running sums along an axis.");
  cumulative("cumulative_prod", running<cumulative_prod>, "Running products along an axis.");
  cumulative("cumulative_min", running<cumulative_min>, "The least so far along an axis.");
  cumulative("cumulative_max", running<cumulative_max>, "The greatest so far along an axis.");

  define(module.array, "cumsum", running_flat<cumulative_sum>,
         "Running sums along an axis, or of the flattened array.", axis, dtype);
  define(module.array, "cumprod", running_flat<cumulative_prod>,
         "Running products along an axis, or of the flattened array.", axis, dtype);
  define(module.core, "diff", differences, "Each element minus the one before it, `n` times over.",
         "x"_a, nb::kw_only(), "axis"_a = -1, "n"_a = 1, "prepend"_a = nb::none(),
         "append"_a = nb::none());

  define(
      module.core, "vector_norm",
      +[](Input x, const Axes& axes, bool keep, double ord) {
        return vector_norm(std::move(x), {axes, keep, ord});
      },
      "The p-norm.", "x"_a, nb::kw_only(), axis, keepdims, "ord"_a = 2);
  define(module.core, "matmul", matmul, "The matrix product.", "x1"_a, "x2"_a);
  define(module.core, "vecdot", vecdot, "Dot products along an axis.", "x1"_a, "x2"_a,
         nb::kw_only(), "axis"_a = -1);
  define(module.core, "tensordot", contracted,
         "Sums products over pairs of axes, or over the last of `x1` and the first of `x2`.",
         "x1"_a, "x2"_a, "axes"_a = 2);
  define(module.array, "dot", dot, "As NumPy's: for vectors and matrices, `@`.", "other"_a);
  define(module.core, "outer", outer, "Each element of one vector times each of another.", "x1"_a,
         "x2"_a);
}

}  // namespace lanefuse::python
