#include "recipe.hpp"

namespace lanefuse::python {

namespace {

/// Users store pickles, so its name in the module and its parameters must stay.
nb::object remake(nb::handle own_type, nb::handle bound_type, nb::handle arguments) {
  nb::object self = own_type.attr("__new__")(own_type);
  bound_type.attr("__init__")(self, *arguments);
  return self;
}

/// One of the module's constants has its name instead, as `pkgutil.resolve_name` takes it.
nb::object recipe_of(nb::handle self) { return nb::getattr(self, "_recipe", nb::none()); }

nb::object reduce(nb::handle self) {
  const nb::object recipe = recipe_of(self);
  if (recipe.is_none())
    fail<TypeError>("pickle", "this " + class_name_of(self) + " was not made in Python");
  if (nb::isinstance<nb::str>(recipe)) {
    return nb::make_tuple(nb::module_::import_("pkgutil").attr("resolve_name"),
                          nb::make_tuple(recipe));
  }
  return nb::make_tuple(nb::module_::import_("lanefuse._core").attr("_remake"),
                        nb::make_tuple(self.type(), recipe[0], recipe[1]), self.attr("__dict__"));
}

nb::str represent(nb::handle self) {
  const nb::object recipe = recipe_of(self);
  if (nb::isinstance<nb::str>(recipe)) return nb::str(recipe.attr("replace")(":", "."));
  if (recipe.is_none()) return nb::str("{}(...)").format(self.type().attr("__name__"));
  nb::list arguments;
  for (const nb::handle argument : nb::object(recipe[1])) arguments.append(nb::repr(argument));
  return nb::str("{}({})").format(recipe[0].attr("__name__"),
                                  nb::str(", ").attr("join")(arguments));
}

}  // namespace

void remember_recipe(nb::handle self, nb::handle type, nb::handle arguments) {
  self.attr("_recipe") = nb::make_tuple(type, arguments);
}

void use_recipes(nb::handle type) {
  nb::cpp_function_def(reduce, nb::scope(type), nb::name("__reduce__"), nb::is_method(),
                       nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"));
  nb::cpp_function_def(represent, nb::scope(type), nb::name("__repr__"), nb::is_method());
}

void bind_recipe(Module& module) { module.core.def("_remake", remake); }

}  // namespace lanefuse::python
