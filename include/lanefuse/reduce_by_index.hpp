#pragma once

// Generalised histograms: any associative and commutative operator, into any number of bins.

#include <concepts>
#include <tuple>
#include <vector>

#include <lanefuse/array.hpp>
#include <lanefuse/histogram_options.hpp>
#include <lanefuse/monoid.hpp>

namespace lanefuse {

/// A parameter that takes an array of keys or, in braces, one for each axis of the bins.
struct Keys : Inputs {
  using Inputs::Inputs;
  Keys(Array keys, Caller caller = Caller::current())
      : Inputs(std::vector<Array>{std::move(keys)}, caller) {}
};

/// A parameter that takes arrays and host numbers in braces, or what `Inputs` takes.
struct Operands {
  Operands(std::initializer_list<Operand> list) : operands(list) {}
  template <std::convertible_to<Inputs> Arrays>
  Operands(Arrays arrays) {
    Inputs inputs(std::move(arrays));
    for (Array& array : inputs.arrays) operands.emplace_back(std::move(array));
  }

  std::vector<Operand> operands;
};

/// The destination, with each value combined into the bin that its key names. The operator must be
/// commutative. A key that is negative or out of range is dropped.
///
///     destination  (batch..., bins..., vector...)   one axis of bins for each array of keys
///     keys         (batch..., inputs...)            integers or bools
///     values       (batch..., inputs..., vector...) or whatever broadcasts to that
///
/// The result takes over the destination's memory if nothing else holds it.
LANEFUSE_API Array reduce_by_index(Input destination, Keys keys, Operand values,
                                   const Monoid& monoid, const HistogramOptions& options = {});
/// With a monoid over tuples: one destination and one array of values for each part.
LANEFUSE_API std::vector<Array> reduce_by_index(Inputs destinations, Keys keys, Operands values,
                                                const Monoid& monoid,
                                                const HistogramOptions& options = {});
inline std::vector<Array> reduce_by_index(std::initializer_list<Input> destinations, Keys keys,
                                          Operands values, const Monoid& monoid,
                                          const HistogramOptions& options = {},
                                          Caller caller = Caller::current()) {
  return reduce_by_index(Inputs(destinations, caller), std::move(keys), std::move(values), monoid,
                         options);
}

/// A tuple of destinations gives a tuple.
template <class... Parts>
std::tuple<detail::ArrayFor<Parts>...> reduce_by_index(std::tuple<Parts...> destinations, Keys keys,
                                                       Operands values, const Monoid& monoid,
                                                       const HistogramOptions& options = {},
                                                       Caller caller = Caller::current()) {
  return detail::to_tuple<sizeof...(Parts)>(reduce_by_index(Inputs(std::move(destinations), caller),
                                                            std::move(keys), std::move(values),
                                                            monoid, options));
}

}  // namespace lanefuse
