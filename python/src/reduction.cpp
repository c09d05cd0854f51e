#include <lanefuse/reduction.hpp>
#include <lanefuse/sorting.hpp>

#include "bind.hpp"

namespace lanefuse::python {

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

template <Array (*function)(Input, const SortOptions&)>
Array ordered(Input x, Integer axis, bool descending, bool /*stable*/) {
  return function(std::move(x), {axis, descending});
}

}  // namespace

void bind_reduction(Module& module) {
  // Axes are named, so that max(x, 0) cannot pass for ReLU.
  const auto axis = "axis"_a = nb::none();
  const auto dtype = "dtype"_a = nb::none();
  const auto keepdims = "keepdims"_a = false;
  const auto plain = [&](const char* name, auto* function, const char* doc) {
    define_with_method(module, name, function, doc, nb::kw_only(), axis, keepdims);
  };
  plain("mean", reduced<mean>, "The mean. Integers give float32.");
  plain("min", reduced<min>, "The least element. NaN propagates.");
  plain("max", reduced<max>, "The greatest element. NaN propagates.");
  plain("argmin", reduced<argmin>, "The position of the first least element.");
  plain("argmax", reduced<argmax>, "The position of the first greatest element.");
  plain("any", reduced<any>, "Whether any element is not zero.");
  plain("all", reduced<all>, "Whether no element is zero.");
  plain("count_nonzero", reduced<count_nonzero>, "How many elements are not zero.");

  const auto typed = [&](const char* name, auto* function, const char* doc) {
    define_with_method(module, name, function, doc, nb::kw_only(), axis, dtype, keepdims);
  };
  typed("sum", totalled<sum>, "The sum. By default, integers and bools widen to 64 bits.");
  typed("prod", totalled<prod>, "The product, with the types of `sum`.");

  const auto corrected = [&](const char* name, auto* function, const char* doc) {
    define_with_method(module, name, function, doc, nb::kw_only(), axis, "correction"_a = 0.0,
                       keepdims);
  };
  corrected("var", spread<var>, "The variance. A correction of 1 gives the sample's.");
  corrected("std", spread<lanefuse::std>, "The square root of `var`.");

  const auto cumulative = [&](const char* name, auto* function, const char* doc) {
    define(module.core, name, function, doc, "x"_a, nb::kw_only(), axis, dtype,
           "include_initial"_a = false);
  };
  cumulative("cumulative_sum", running<cumulative_sum>, "Running sums along an axis.");
  cumulative("cumulative_prod", running<cumulative_prod>, "Running products along an axis.");
  cumulative("cumulative_min", running<cumulative_min>, "The least so far along an axis.");
  cumulative("cumulative_max", running<cumulative_max>, "The greatest so far along an axis.");

  const auto sorting = [&](const char* name, auto* function, const char* doc) {
    define(module.core, name, function, doc, "x"_a, nb::kw_only(), "axis"_a = -1,
           "descending"_a = false, "stable"_a = true);
  };
  sorting("sort", ordered<sort>, "Sorts along an axis, always stably. NaN comes last.");
  sorting("argsort", ordered<argsort>, "The positions from which `sort` takes its elements.");

  define(
      module.core, "vector_norm",
      +[](Input x, const Axes& axes, bool keep, double ord) {
        return vector_norm(std::move(x), {axes, keep, ord});
      },
      "The p-norm.", "x"_a, nb::kw_only(), axis, keepdims, "ord"_a = 2);
  define(module.core, "matmul", matmul, "The matrix product.", "x1"_a, "x2"_a);
  define(module.core, "vecdot", vecdot, "Dot products along an axis.", "x1"_a, "x2"_a,
         nb::kw_only(), "axis"_a = -1);
  define(module.core, "outer", outer, "Each element of one vector times each of another.", "x1"_a,
         "x2"_a);
}

}  // namespace lanefuse::python
