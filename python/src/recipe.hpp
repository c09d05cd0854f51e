#pragma once

// An immutable object that wraps code, such as a Monoid or a layer, cannot be taken apart. So it
// keeps the arguments that made it, and is shown and pickled as that call.

#include "bind.hpp"

namespace lanefuse::python {

/// `self` was made by `type.__init__(self, *arguments)`.
void remember_recipe(nb::handle self, nb::handle type, nb::handle arguments);
/// For a class with `nb::dynamic_attr()`, and so for those derived from it.
void use_recipes(nb::handle type);

template <class T>
nb::handle as_given(const Given<T>& given) {
  return given.object;
}
template <class T>
T as_given(const T& other) {
  return other;
}

/// As `define`, for `__init__`. No parameter may be keyword-only.
template <class Class, class Made, class... Parameters, class... Extras>
void define_constructor(Class& type, const char* name, Made (*make)(Parameters...),
                        const Extras&... extras) {
  const auto construct = [call = adapted(name, make)](nb::pointer_and_handle<Made> self,
                                                      Received<Parameters>... given) {
    new (self.p) Made(call(given...));
    remember_recipe(self.h, nb::type<Made>(), nb::make_tuple(as_given(given)...));
  };
  type.def("__init__", construct, extras...);
}

}  // namespace lanefuse::python
