// Sorting, and what is built on it: searching and sets.

#include <lanefuse/sets.hpp>
#include <lanefuse/sorting.hpp>

#include "bind.hpp"
#include "choices.hpp"

namespace lanefuse::python {

namespace {

template <Array (*function)(Input, const SortOptions&)>
Array ordered(Input x, Integer axis, bool descending, bool /*stable*/) {
  return function(std::move(x), {axis, descending});
}

Array searched(Input sorted, Operand keys, const std::string& side, std::optional<Input> sorter) {
  SearchOptions options{
      chosen<Side>("searchsorted", side, {{"left", Side::Left}, {"right", Side::Right}})};
  if (sorter) options.sorter = std::move(sorter->array);
  return searchsorted(std::move(sorted), std::move(keys), options);
}

template <auto function, auto... members>
std::vector<Array> listed(Input x) {
  const auto parts = function(std::move(x));
  return {parts.*members...};
}

}  // namespace

void bind_sorting(Module& module) {
  nb::module_& core = module.core;
  const auto axis = "axis"_a = -1;
  const auto descending = "descending"_a = false;
  const auto stable = "stable"_a = true;
  // NumPy's method sorts in place, so a method that did not would mislead.
  define(core, "sort", ordered<sort>, "Sorts along an axis, always stably. NaN comes last.", "x"_a,
         axis, nb::kw_only(), descending, stable);
  define_with_method(module, "argsort", ordered<argsort>,
                     "The positions from which `sort` takes its elements.", axis, nb::kw_only(),
                     descending, stable);
  define(core, "searchsorted", searched,
         "Where each of `x2` would be inserted to keep the rising vector `x1` in order.", "x1"_a,
         "x2"_a, nb::kw_only(), "side"_a = "left", "sorter"_a = nb::none());
  define(
      core, "isin",
      +[](Operand elements, Operand members, bool invert) {
        return isin(std::move(elements), std::move(members), {invert});
      },
      "Whether each element of `x1` is among those of `x2`.", "x1"_a, "x2"_a, nb::kw_only(),
      "invert"_a = false);
  define(core, "unique_values", unique_values,
         "The distinct elements, rising. Each NaN is on its own.", "x"_a);
  // _sets.py names their parts.
  core.def("_unique_counts",
           adapted("unique_counts",
                   listed<unique_counts, &UniqueCounts::values, &UniqueCounts::counts>));
  core.def(
      "_unique_inverse",
      adapted("unique_inverse",
              listed<unique_inverse, &UniqueInverse::values, &UniqueInverse::inverse_indices>));
  core.def("_unique_all",
           adapted("unique_all", listed<unique_all, &UniqueAll::values, &UniqueAll::indices,
                                        &UniqueAll::inverse_indices, &UniqueAll::counts>));
}

}  // namespace lanefuse::python
