#include "monoids.hpp"

#include <lanefuse/creation.hpp>
#include <lanefuse/reduction.hpp>

#include "recipe.hpp"

namespace lanefuse::python {

namespace {

constexpr const char* operation = "Monoid";

/// A number stands for an array like the operand in its place.
std::vector<Array> combined(nb::handle result, Monoid::Parts operands) {
  std::vector<Array> parts;
  for (const nb::handle part : result) {
    const Array& model = operands[std::min(parts.size(), operands.size() - 1)];
    const Operand given = convert<Operand>(part, {operation, &model});
    parts.push_back(given.scalar ? without_gil([&] { return full_like(model, *given.scalar); })
                                 : given.array);
  }
  return parts;
}

Monoid monoid_from(nb::handle neutral, nb::handle function) {
  const Site site{operation};
  if (PyCallable_Check(function.ptr()) == 0) refuse(function, site, "a function of two operands");
  const bool has_parts = is_list_or_tuple(neutral);
  std::vector<Scalar> numbers;
  for (const nb::handle part : has_parts ? nb::tuple(neutral) : nb::make_tuple(neutral)) {
    numbers.push_back(convert<Scalar>(part, site));
  }
  auto combine = [has_parts, held = hold(function)](Monoid::Parts a, Monoid::Parts b) {
    const nb::gil_scoped_acquire gil;
    const nb::handle call = held.get();
    if (!has_parts) return combined(nb::make_tuple(call(a[0], b[0])), a);
    const nb::object result =
        call(std::vector(a.begin(), a.end()), std::vector(b.begin(), b.end()));
    if (!is_list_or_tuple(result)) refuse(result, {operation}, "the function to return a tuple");
    return combined(result, a);
  };
  return {std::move(numbers), std::move(combine)};
}

void bind_class(nb::module_& core) {
  nb::class_<Monoid> type(
      core, "Monoid", nb::dynamic_attr(),
      "An associative operator with a neutral element, for `reduce`, `scan` and "
      "`reduce_by_index`.\n\n"
      "The function combines two arrays of no axes, or two tuples of them if `neutral` is a tuple. "
      "It is traced once for each type of data. `commutative` promises that the operands may "
      "swap.");
  use_recipes(type);
  type.def(
      "__init__",
      [](nb::pointer_and_handle<Monoid> self, nb::handle neutral, nb::handle function,
         bool commutative) {
        const Monoid made = monoid_from(neutral, function);
        new (self.p) Monoid(commutative ? made.commutative() : made);
        remember_recipe(self.h, nb::type<Monoid>(), nb::make_tuple(neutral, function, commutative));
      },
      "neutral"_a, "function"_a, "commutative"_a = false,
      nb::sig("def __init__(self, neutral: float | tuple[float, ...], function: "
              "collections.abc.Callable[[typing.Any, typing.Any], typing.Any], commutative: bool = "
              "False) -> None"));
}

void bind_constants(nb::module_& core) {
  const nb::module_ constants = core.def_submodule("_monoid");
  for (const auto& [name, value] : {std::pair{"add", monoid::add},
                                    {"multiply", monoid::multiply},
                                    {"min", monoid::min},
                                    {"max", monoid::max},
                                    {"bitwise_and", monoid::bitwise_and},
                                    {"bitwise_or", monoid::bitwise_or},
                                    {"bitwise_xor", monoid::bitwise_xor},
                                    {"argmin", monoid::argmin},
                                    {"argmax", monoid::argmax}}) {
    constants.attr(name) = nb::cast(value);
    constants.attr(name).attr("_recipe") = std::string("lanefuse.monoid:") + name;
  }
}

/// Data is an Input or Parts.
template <class Data>
void bind_functions(nb::module_& core, const char* reduce_doc, const char* scan_doc) {
  define(
      core, "reduce",
      +[](Data x, const Monoid& monoid, const Axes& axes, bool keepdims) {
        return reduce(std::move(x), monoid, {axes, keepdims});
      },
      reduce_doc, "x"_a, "op"_a, nb::kw_only(), "axis"_a = nb::none(), "keepdims"_a = false);
  define(
      core, "scan",
      +[](Data x, const Monoid& monoid, std::optional<Integer> axis, bool include_initial) {
        return scan(std::move(x), monoid, {axis, include_initial});
      },
      scan_doc, "x"_a, "op"_a, nb::kw_only(), "axis"_a = nb::none(), "include_initial"_a = false);
}

}  // namespace

Monoid Conversion<Monoid>::from(nb::handle object, const Site& site) {
  if (!nb::isinstance<Monoid>(object))
    refuse(object, site, "a Monoid, such as lf.monoid.add or lf.Monoid(0, function)");
  return nb::cast<Monoid>(object);
}

bool Conversion<Parts>::accepts(nb::handle object) noexcept {
  if (!PyList_Check(object.ptr())) return PyTuple_Check(object.ptr());
  if (PyList_GET_SIZE(object.ptr()) == 0) return false;
  const nb::handle first = PyList_GET_ITEM(object.ptr(), 0);
  return array_in(first) != nullptr || nb::hasattr(first, "__dlpack__");
}

void bind_monoids(Module& module) {
  bind_class(module.core);
  bind_constants(module.core);
  const char* tuples_doc = "With a monoid over tuples: one array for each part.";
  bind_functions<Parts>(module.core, tuples_doc, tuples_doc);
  bind_functions<Input>(module.core, "Combines elements with a monoid, in row-major order.",
                        "Combines each element with all those before it along an axis.");
}

}  // namespace lanefuse::python
