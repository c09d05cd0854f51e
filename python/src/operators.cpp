#include <lanefuse/elementwise.hpp>
#include <lanefuse/reduction.hpp>

#include "bind.hpp"
#include "kinds.hpp"

namespace lanefuse::python {

namespace {

using Binary = Array (*)(Operand, Operand);

Array product(Operand a, Operand b) {
  if (a.scalar || b.scalar) fail<ShapeError>("matmul", "one operand is a number; use * for that");
  return matmul(std::move(a.array), std::move(b.array));
}

struct Operator {
  const char* name;
  Binary call;
};

constexpr Operator arithmetic[] = {
    {"add", add},
    {"sub", subtract},
    {"mul", multiply},
    {"truediv", divide},
    {"floordiv", floor_divide},
    {"mod", remainder},
    {"pow", pow},
    {"matmul", product},
    {"and", bitwise_and},
    {"or", bitwise_or},
    {"xor", bitwise_xor},
    {"lshift", bitwise_left_shift},
    {"rshift", bitwise_right_shift},
};

constexpr Operator comparisons[] = {
    {"eq", equal},      {"ne", not_equal}, {"lt", less},
    {"le", less_equal}, {"gt", greater},   {"ge", greater_equal},
};

/// Otherwise the other object's own operator gets its turn, as a Dask array's must.
bool is_operand(nb::handle other) {
  if (array_in(other) != nullptr || PyFloat_Check(other.ptr()) || PyLong_Check(other.ptr()) ||
      is_list_or_tuple(other) || PyRange_Check(other.ptr())) {
    return true;
  }
  return nb::hasattr(other, "__array_interface__") || nb::hasattr(other, "__dlpack__") ||
         nb::hasattr(other, "tocsr");
}

enum class Form : std::uint8_t { Plain, Reflected, InPlace };

/// As in NumPy, `x += y` changes neither the shape nor the kind of element.
Array kept_like(const Array& old, Array result, const char* name) {
  if (result.shape() != old.shape()) {
    fail<ShapeError>(name, "the result has shape " + to_string(result.shape()) +
                               ", which cannot replace " + to_string(old.shape()) + " in place");
  }
  if (!is_same_kind(result.dtype(), old.dtype())) {
    fail<TypeError>(name, "the result is " + std::string(to_string(result.dtype())) +
                              ", which cannot replace " + std::string(to_string(old.dtype())) +
                              " in place; write x = x + y, or convert with astype");
  }
  return without_gil([&] { return std::move(result).astype(old.dtype()); });
}

void define_operator(nb::class_<Array>& array, const Operator& op, Form form) {
  const char* prefix = form == Form::Plain ? "__" : form == Form::Reflected ? "__r" : "__i";
  const std::string name = prefix + std::string(op.name) + "__";
  const bool is_equality = name == "__eq__" || name == "__ne__";
  const std::string signature =
      "def " + name + "(self, other: " + (is_equality ? "object" : "lanefuse._typing.ArrayLike") +
      ", /) -> Array";
  const auto apply = [op, form](nb::handle self, nb::handle other) -> nb::object {
    if (!is_operand(other)) return nb::not_implemented();
    const auto call = adapted(op.name, op.call);
    if (form == Form::Reflected) return nb::cast(call({other}, {self}));
    if (form == Form::Plain) return nb::cast(call({self}, {other}));
    auto& target = nb::cast<Array&>(self);
    target = kept_like(Array(target), call({self}, {other}), op.name);
    return nb::borrow(self);
  };
  array.def(name.c_str(), apply, nb::arg().none(), nb::sig(signature.c_str()));
}

}  // namespace

void bind_operators(Module& module) {
  nb::class_<Array>& array = module.array;
  for (const Operator& op : arithmetic) {
    for (const Form form : {Form::Plain, Form::Reflected, Form::InPlace}) {
      define_operator(array, op, form);
    }
  }
  for (const Operator& op : comparisons) define_operator(array, op, Form::Plain);
  array.attr("__hash__") = nb::none();
  define(array, "__neg__", negative);
  define(array, "__pos__", positive);
  define(array, "__abs__", static_cast<Array (*)(Input)>(abs));
  define(array, "__invert__", bitwise_invert);
  define(
      array, "__contains__",
      +[](Operand x, Operand value) { return any(std::move(x) == std::move(value)).item<bool>(); });
  // An array of one element stands where NumPy gives a scalar.
  array.def(
      "__round__",
      [](nb::handle self, nb::handle digits) {
        return nb::builtins()["round"](self.attr("item")(), digits);
      },
      "ndigits"_a = nb::none(),
      nb::sig("def __round__(self, ndigits: int | None = None) -> typing.Any"));
}

}  // namespace lanefuse::python
