#include "arguments.hpp"

#include <algorithm>
#include <array>

#include <nanobind/stl/string_view.h>

#include "asarray.hpp"
#include "errors.hpp"
#include "gil.hpp"

namespace lanefuse::python {

namespace {

constexpr std::size_t dtype_count = static_cast<std::size_t>(float64) + 1;

const std::array<PyObject*, dtype_count>& dtype_objects() {
  // Python code in a static's initialiser could yield the GIL to a thread that then waits for it.
  static constinit std::array<PyObject*, dtype_count> objects = {};
  if (objects.back() != nullptr) return objects;
  const nb::object members = nb::module_::import_("lanefuse._dtypes").attr("DType");
  for (std::size_t k = 0; k < dtype_count; ++k) {
    objects[k] = nb::object(members[nb::cast(to_string(static_cast<DType>(k)))]).release().ptr();
  }
  return objects;
}

Scalar from_int(nb::handle object, const Site& site) {
  int overflow = 0;
  const long long value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow == 0) return value;
  if (std::uint64_t large = 0; nb::try_cast(object, large)) return large;
  if (site.beside != nullptr && is_floating(site.beside->dtype())) {
    return static_cast<double>(nb::float_(object));
  }
  fail<OverflowError>(site.operation, "an int of over 64 bits fits no integer type; pass a float");
}

bool is_numpy_number(nb::handle object) {
  return PyObject_CheckBuffer(object.ptr()) != 0 && PySequence_Check(object.ptr()) == 0 &&
         nb::hasattr(object, "item");
}

}  // namespace

void Site::notice(nb::handle argument) {
  const auto look_at = [this](nb::handle item) {
    const Array* array = array_in(item);
    if (beside == nullptr) beside = array;
    if (array != nullptr && array->dtype() == float64) real = float64;
  };
  if (PyDict_Check(argument.ptr())) {
    for (const auto [name, item] : nb::borrow<nb::dict>(argument)) look_at(item);
  } else if (is_list_or_tuple(argument)) {
    for (const nb::handle item : argument) look_at(item);
  } else {
    look_at(argument);
  }
}

Device Site::device() const {
  return beside != nullptr ? beside->device() : without_gil(default_device);
}

const Array* array_in(nb::handle object) {
  static const nb::handle type = nb::type<Array>();
  const bool is_array = object.type().is(type) && nb::inst_ready(object);
  return is_array ? nb::inst_ptr<Array>(object) : nullptr;
}

std::optional<Scalar> number_in(nb::handle object, const Site& site) {
  if (PyFloat_Check(object.ptr())) return PyFloat_AS_DOUBLE(object.ptr());
  if (PyBool_Check(object.ptr())) return object.is(Py_True);
  if (PyLong_Check(object.ptr())) return from_int(object, site);
  if (!is_numpy_number(object)) return std::nullopt;
  const nb::object item = object.attr("item")();
  return item.type().is(object.type()) ? std::nullopt : number_in(item, site);
}

bool is_list_or_tuple(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

void refuse(nb::handle object, const Site& site, const std::string& wanted) {
  fail<TypeError>(site.operation, "expected " + wanted + ", not " + class_name_of(object));
}

nb::handle dtype_object(DType type) { return dtype_objects()[static_cast<std::size_t>(type)]; }

Input Conversion<Input>::from(nb::handle object, const Site& site) {
  if (const Array* array = array_in(object)) return *array;
  std::optional<Device> device;
  if (site.beside != nullptr) device = site.device();
  return array_from(object, site.operation, {.device = device, .real = site.real});
}

Operand Conversion<Operand>::from(nb::handle object, const Site& site) {
  if (const Array* array = array_in(object)) return *array;
  if (const std::optional<Scalar> number = number_in(object, site)) return *number;
  return std::move(convert<Input>(object, site).array);
}

Inputs Conversion<Inputs>::from(nb::handle object, const Site& site) {
  if (!nb::isinstance<nb::iterable>(object)) refuse(object, site, "a list or tuple of arrays");
  std::vector<Array> arrays;
  for (const nb::handle item : object)
    arrays.push_back(std::move(convert<Input>(item, site).array));
  return arrays;
}

NamedArrays Conversion<NamedArrays>::from(nb::handle object, const Site& site) {
  if (!nb::hasattr(object, "items")) refuse(object, site, "a dict of arrays");
  NamedArrays arrays;
  for (const nb::handle item : object.attr("items")()) {
    const nb::object name = item[0];
    if (!nb::isinstance<nb::str>(name)) refuse(name, site, "a str as each array's name");
    arrays[nb::cast<std::string>(name)] = std::move(convert<Input>(item[1], site).array);
  }
  return arrays;
}

Scalar Conversion<Scalar>::from(nb::handle object, const Site& site) {
  if (const std::optional<Scalar> number = number_in(object, site)) return *number;
  if (!nb::hasattr(object, "item")) refuse(object, site, "a number");
  const std::optional<Scalar> item = number_in(object.attr("item")(), site);
  if (!item) refuse(object, site, "a real number");
  return *item;
}

Integer Conversion<Integer>::from(nb::handle object, const Site& site) {
  if (PyIndex_Check(object.ptr()) == 0) refuse(object, site, "an int");
  // One that is too large saturates, and so is out of any range.
  const Py_ssize_t value = PyNumber_AsSsize_t(object.ptr(), nullptr);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

Shape Conversion<Shape>::from(nb::handle object, const Site& site) {
  const bool is_one = PySequence_Check(object.ptr()) == 0 ||
                      nb::getattr(object, "ndim", nb::none()).equal(nb::int_(0));
  if (is_one) return {convert<Integer>(object, site)};
  Shape shape;
  for (const nb::handle extent : object) shape.push_back(convert<Integer>(extent, site));
  return shape;
}

Axes Conversion<Axes>::from(nb::handle object, const Site& site) {
  if (object.is_none()) return {};
  return static_cast<const std::vector<std::int64_t>&>(convert<Shape>(object, site));
}

DType Conversion<DType>::from(nb::handle object, const Site& site) {
  const auto& known = dtype_objects();
  const auto* found = std::ranges::find(known, object.ptr());
  if (found != known.end()) return static_cast<DType>(found - known.begin());
  const nb::object as_dtype = nb::module_::import_("lanefuse._dtypes").attr("as_dtype");
  return from(as_dtype(object, site.operation), site);
}

Device Conversion<Device>::from(nb::handle object, const Site& site) {
  if (nb::isinstance<Device>(object)) return nb::cast<Device>(object);
  if (object.is_none()) return site.device();
  if (!nb::isinstance<nb::str>(object)) refuse(object, site, "a Device or its name");
  const auto name = nb::cast<std::string_view>(object);
  return without_gil([&] { return device(name); });
}

}  // namespace lanefuse::python
