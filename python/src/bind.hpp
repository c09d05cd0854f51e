#pragma once

// Binding a function takes one call:
//
//     define(module.core, "flip", +[](Input x, Axes axis) { return flip(x, axis); },
//            "Reverses the order along axes.", "x"_a, nb::kw_only(), "axis"_a = nb::none());
//
// Parameters of the types in arguments.hpp are converted there, and any others by nanobind. The
// function itself runs without the GIL, so it must not touch Python objects.

#include <tuple>
#include <type_traits>
#include <utility>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "arguments.hpp"
#include "errors.hpp"
#include "gil.hpp"
#include "module.hpp"

namespace lanefuse::python {

using namespace nb::literals;

template <class Parameter, class Plain = std::remove_cvref_t<Parameter>>
using Received = std::conditional_t<Converted<Plain>, Given<Plain>, const Plain&>;

template <class T>
void notice(Site& site, const Given<T>& given) {
  site.notice(given.object);
}
void notice(Site& /*site*/, const auto& /*other*/) {}

template <class T>
T converted(const Given<T>& given, const Site& site) {
  return convert<T>(given.object, site);
}
template <class T>
T converted(const T& other, const Site& /*site*/) {
  return other;
}

/// `function`, as Python calls it.
template <class Result, class... Parameters>
auto adapted(const char* name, Result (*function)(Parameters...)) {
  return [name, function](Received<Parameters>... given) -> Result {
    [[maybe_unused]] Site site{name};
    (notice(site, given), ...);
    std::tuple<std::remove_cvref_t<Parameters>...> arguments{converted(given, site)...};
    const WithoutGil released;
    return std::apply(function, std::move(arguments));
  };
}

/// `extras` are nanobind's: the doc, and the names and defaults of the parameters.
template <class Scope, class Function, class... Extras>
void define(Scope& scope, const char* name, Function* function, const Extras&... extras) {
  scope.def(name, adapted(name, function), extras...);
}

/// Defines a function whose first parameter is `x`, and a method of Array that has the others.
template <class Function, class... Extras>
void define_with_method(Module& module, const char* name, Function* function, const char* doc,
                        const Extras&... extras) {
  define(module.core, name, function, doc, "x"_a, extras...);
  define(module.array, name, function, doc, extras...);
}

}  // namespace lanefuse::python
