// Generalised histograms, and what is composed from them.

#include <lanefuse/histogram.hpp>
#include <lanefuse/reduce_by_index.hpp>

#include "bind.hpp"
#include "choices.hpp"
#include "monoids.hpp"

namespace lanefuse::python {

template <>
struct Conversion<Keys> {
  static constexpr auto name = Conversion<Input>::name;

  static Keys from(nb::handle object, const Site& site) {
    if (Conversion<Parts>::accepts(object)) return convert<Inputs>(object, site).arrays;
    return std::move(convert<Input>(object, site).array);
  }
};

template <>
struct Conversion<Operands> {
  static constexpr auto name = Conversion<Inputs>::name;

  static Operands from(nb::handle object, const Site& site) {
    if (!is_list_or_tuple(object))
      refuse(object, site, "a tuple of values, one for each destination");
    Operands list(std::vector<Array>{});
    for (const nb::handle item : object) list.operands.push_back(convert<Operand>(item, site));
    return list;
  }
};

/// NumPy's `bins` or `range`, for each axis.
template <class T, int axes>
struct PerAxis {
  std::vector<T> list;
};

template <int axes>
struct Conversion<PerAxis<Bins, axes>> {
  static constexpr auto name = Conversion<Input>::name;

  static PerAxis<Bins, axes> from(nb::handle object, const Site& site) {
    if (axes == 2 && is_list_or_tuple(object) && nb::len(object) == 2) {
      return {{one(object[0], site), one(object[1], site)}};
    }
    return {std::vector(axes, one(object, site))};
  }

  static Bins one(nb::handle object, const Site& site) {
    if (number_in(object, site)) return convert<Integer>(object, site);
    if (!is_list_or_tuple(object)) return std::move(convert<Input>(object, site).array);
    // As an array, Python's floats would be rounded to float32.
    std::vector<double> edges;
    for (const nb::handle edge : object) edges.push_back(static_cast<double>(nb::float_(edge)));
    return edges;
  }
};

template <int axes>
struct Conversion<PerAxis<Bins::Range, axes>> {
  static constexpr auto name = nb::detail::const_name("collections.abc.Sequence[typing.Any]");

  static PerAxis<Bins::Range, axes> from(nb::handle object, const Site& site) {
    if (object.is_none()) return {};
    if (axes == 1) return {{one(object, site)}};
    require_pair(object, site);
    return {{one(object[0], site), one(object[1], site)}};
  }

  static Bins::Range one(nb::handle object, const Site& site) {
    require_pair(object, site);
    return {convert<Scalar>(object[0], site), convert<Scalar>(object[1], site)};
  }

  static void require_pair(nb::handle object, const Site& site) {
    if (PySequence_Check(object.ptr()) == 0 || nb::len(object) != 2) {
      fail<TypeError>(site.operation, axes == 1 ? "the range must be (low, high)"
                                                : "the range must be (low, high) for each axis");
    }
  }
};

template <>
struct Conversion<HistogramStrategy> {
  static constexpr auto name = nb::detail::const_name("str");

  static HistogramStrategy from(nb::handle object, const Site& site) {
    using enum HistogramStrategy;
    return chosen<HistogramStrategy>(site.operation, nb::str(object).c_str(),
                                     {{"automatic", Automatic},
                                      {"local", Local},
                                      {"global", Global},
                                      {"private", Private},
                                      {"partition", Partition},
                                      {"sort", Sort}});
  }
};

namespace {

using Options = const HistogramOptions&;
using Weights = std::optional<Input>;

/// Defines `function`, with the members of its first parameter as keywords after the others.
template <auto function>
struct WithOptions;
template <class Result, class... Parameters, Result (*function)(Options, Parameters...)>
struct WithOptions<function> {
  static Result call(Parameters... arguments, std::optional<int> batch_axes, bool deterministic,
                     double race_factor, HistogramStrategy strategy) {
    return function({batch_axes, deterministic, race_factor, strategy}, std::move(arguments)...);
  }

  static void define(nb::module_& core, const char* name, const auto&... extras) {
    python::define(core, name, call, extras..., nb::kw_only(), "batch_axes"_a = nb::none(),
                   "deterministic"_a = false, "race_factor"_a = 1.0, "strategy"_a = "automatic");
  }
};

template <class Destination, class Values>
auto reduced(Options options, Destination destination, Keys keys, Values values,
             const Monoid& monoid) {
  return reduce_by_index(std::move(destination), std::move(keys), std::move(values), monoid,
                         options);
}

Array counted(Options options, Input keys, Integer bins, Weights weights) {
  return weights ? bincount(keys, bins, *weights, options) : bincount(keys, bins, options);
}

Array segments_summed(Options options, Input values, Input ids, Integer segments) {
  return segment_sum(values, ids, segments, options);
}

template <Array (*function)(Input, Input, Operand, Integer, Options)>
Array scattered(Options options, Input x, Input indices, Operand values, Integer axis) {
  return function(x, indices, values, axis, options);
}

template <int axes>
std::vector<Array> binned(const PerAxis<Bins, axes>& given,
                          const PerAxis<Bins::Range, axes>& ranges, Weights weights, bool density,
                          const auto& function) {
  std::vector<Bins> bins = given.list;
  for (std::size_t axis = 0; axis < ranges.list.size(); ++axis) {
    if (auto* equal = std::get_if<Bins::Equal>(&bins[axis].rule)) equal->range = ranges.list[axis];
  }
  Weighting weighting{.density = density};
  if (weights) weighting.weights = std::move(weights->array);
  return function(bins, weighting);
}

std::vector<Array> binned_1d(Options options, Input x, const PerAxis<Bins, 1>& given,
                             const PerAxis<Bins::Range, 1>& range, Weights weights, bool density) {
  return binned(given, range, std::move(weights), density,
                [&](const auto& bins, const auto& weighting) {
                  const Histogram made = histogram(x, bins[0], weighting, options);
                  return std::vector{made.counts, made.edges};
                });
}

std::vector<Array> binned_2d(Options options, Input x, Input y, const PerAxis<Bins, 2>& given,
                             const PerAxis<Bins::Range, 2>& range, Weights weights, bool density) {
  return binned(given, range, std::move(weights), density,
                [&](const auto& bins, const auto& weighting) {
                  const Histogram2d made = histogram2d(x, y, bins[0], bins[1], weighting, options);
                  return std::vector{made.counts, made.x_edges, made.y_edges};
                });
}

template <Array (*function)(Input, Input, Operand, Integer, Options)>
void define_scatter(nb::module_& core, const char* name, const char* doc) {
  WithOptions<scattered<function>>::define(core, name, doc, "x"_a, "indices"_a, "values"_a,
                                           "axis"_a = 0);
}

}  // namespace

void bind_counting(Module& module) {
  nb::module_& core = module.core;
  WithOptions<reduced<Parts, Operands>>::define(
      core, "reduce_by_index", "With a monoid over tuples: a destination and values for each part.",
      "dest"_a, "keys"_a, "values"_a, "op"_a);
  WithOptions<reduced<Input, Operand>>::define(
      core, "reduce_by_index",
      "`dest`, with each value combined into the bin that its key names.\n\n"
      "The operator must be commutative. A key that is negative or out of range is dropped. A "
      "tuple "
      "of keys names bins along as many axes.",
      "dest"_a, "keys"_a, "values"_a, "op"_a);
  const auto weights = "weights"_a = nb::none();
  WithOptions<counted>::define(core, "bincount",
                               "How often each of 0 to `bins - 1` occurs. Other keys are dropped.",
                               "keys"_a, "bins"_a, weights);
  WithOptions<segments_summed>::define(core, "segment_sum",
                                       "Sums the slices that have the same id.", "values"_a,
                                       "segment_ids"_a, "segments"_a);
  WithOptions<binned_1d>::define(core, "histogram", "As NumPy's: the counts and the edges.", "x"_a,
                                 "bins"_a = 10, "range"_a = nb::none(), weights,
                                 "density"_a = false);
  WithOptions<binned_2d>::define(
      core, "histogram2d", "As NumPy's: the counts, and the edges along each axis.", "x"_a, "y"_a,
      "bins"_a = 10, "range"_a = nb::none(), weights, "density"_a = false);
  define_scatter<scatter>(core, "scatter",
                          "Replaces what `take` would take. The last of duplicates wins.");
  define_scatter<scatter_add>(core, "scatter_add", "Adds values to what `take` would take.");
  define_scatter<scatter_min>(core, "scatter_min", "As `scatter_add`, keeping the least.");
  define_scatter<scatter_max>(core, "scatter_max", "As `scatter_add`, keeping the greatest.");
  define(core, "put_along_axis", put_along_axis,
         "`x`, with what `take_along_axis` would take replaced.", "x"_a, "indices"_a, "values"_a,
         "axis"_a = -1);
}

}  // namespace lanefuse::python
