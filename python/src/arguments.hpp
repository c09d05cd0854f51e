#pragma once

// From what Python passes to what the library takes.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanefuse/array.hpp>
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

namespace lanefuse::python {

namespace nb = nanobind;

/// What one argument may need to know of its call.
struct Site {
  /// Looks at an argument, or into a list, tuple or dict of them, for the call's Arrays.
  void notice(nb::handle argument);
  /// Where data from the host goes: beside the call's other arrays.
  [[nodiscard]] Device device() const;

  std::string_view operation;
  /// The first Array.
  const Array* beside = nullptr;
  /// The type of the floats in a list, which must lose no digits beside an Array of float64.
  DType real = float32;
};

/// Null unless `object` is an Array.
const Array* array_in(nb::handle object);
/// Empty unless `object` is one of Python's or NumPy's numbers.
std::optional<Scalar> number_in(nb::handle object, const Site& site);
bool is_list_or_tuple(nb::handle object);

/// Throws TypeError.
[[noreturn]] void refuse(nb::handle object, const Site& site, const std::string& wanted);

nb::handle dtype_object(DType type);

/// Has a member `from` for each type that is made from a Python object here, with an error that
/// names the operation, and the `name` that signatures show. A member `accepts` leaves what it
/// refuses to the function's next overload.
template <class T>
struct Conversion {};

#define LANEFUSE_CONVERSION(Type, Name)                        \
  template <>                                                  \
  struct Conversion<Type> {                                    \
    static constexpr auto name = nb::detail::const_name(Name); \
    static Type from(nb::handle object, const Site& site);     \
  }

LANEFUSE_CONVERSION(Input, "lanefuse._typing.ArrayLike");
LANEFUSE_CONVERSION(Operand, "lanefuse._typing.ArrayLike");
LANEFUSE_CONVERSION(Inputs, "collections.abc.Iterable[lanefuse._typing.ArrayLike]");
using NamedArrays = std::map<std::string, Array>;
LANEFUSE_CONVERSION(NamedArrays, "collections.abc.Mapping[str, lanefuse._typing.ArrayLike]");
LANEFUSE_CONVERSION(Scalar, "float");
LANEFUSE_CONVERSION(Integer, "typing.SupportsIndex");
LANEFUSE_CONVERSION(Shape, "lanefuse._typing.ShapeLike");
/// None is every axis.
LANEFUSE_CONVERSION(Axes, "lanefuse._typing.AxesLike");
LANEFUSE_CONVERSION(DType, "lanefuse._typing.DTypeLike");
/// None is the site's device.
LANEFUSE_CONVERSION(Device, "lanefuse._typing.DeviceLike");

template <class T>
concept Converted = requires { Conversion<T>::name; };

template <Converted T>
struct Conversion<std::optional<T>> {
  static constexpr auto name = Conversion<T>::name;
  static std::optional<T> from(nb::handle object, const Site& site) {
    if (object.is_none()) return std::nullopt;
    return Conversion<T>::from(object, site);
  }
};

template <Converted T>
T convert(nb::handle object, const Site& site) {
  return Conversion<T>::from(object, site);
}

/// An argument that is yet to become a T.
template <class T>
struct Given {
  nb::handle object;
};

}  // namespace lanefuse::python

namespace nanobind::detail {

template <class T>
struct type_caster<lanefuse::python::Given<T>> {
  NB_TYPE_CASTER(lanefuse::python::Given<T>, lanefuse::python::Conversion<T>::name)

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    using Rule = lanefuse::python::Conversion<T>;
    value.object = source;
    if constexpr (requires { Rule::accepts(source); }) return Rule::accepts(source);
    return true;
  }
};

template <>
struct type_caster<lanefuse::DType> {
  NB_TYPE_CASTER(lanefuse::DType, const_name("lanefuse._dtypes.DType"))

  static handle from_cpp(lanefuse::DType type, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return lanefuse::python::dtype_object(type).inc_ref();
  }
};

/// The standard wants tuples where C++ has vectors.
template <class List, class Item>
struct tuple_caster {
  NB_TYPE_CASTER(List, const_name("tuple[") + make_caster<Item>::Name + const_name(", ...]"))

  static handle from_cpp(const List& list, rv_policy /*policy*/, cleanup_list* cleanup) noexcept {
    object result = steal(PyTuple_New(std::ssize(list)));
    for (Py_ssize_t k = 0; result.is_valid() && k < std::ssize(list); ++k) {
      const handle item = make_caster<Item>::from_cpp(list[k], rv_policy::copy, cleanup);
      if (!item.is_valid()) return {};
      PyTuple_SET_ITEM(result.ptr(), k, item.ptr());
    }
    return result.release();
  }
};

template <>
struct type_caster<lanefuse::Shape> : tuple_caster<lanefuse::Shape, std::int64_t> {};
template <>
struct type_caster<std::vector<lanefuse::Array>>
    : tuple_caster<std::vector<lanefuse::Array>, lanefuse::Array> {};
template <>
struct type_caster<std::vector<lanefuse::Device>>
    : tuple_caster<std::vector<lanefuse::Device>, lanefuse::Device> {};

}  // namespace nanobind::detail
