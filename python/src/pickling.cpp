// A pickle is a call of `lanefuse._core._restore` or `_restore_sparse`. Users store pickles, so
// those names and their parameters must stay.

#include <lanefuse/exchange.hpp>
#include <lanefuse/sparse.hpp>
#include <nanobind/stl/string_view.h>

#include "bind.hpp"

namespace lanefuse::python {

namespace {

/// The reader's machine may lack the writer's device.
Device device_or_default(std::string_view name, DType type) {
  try {
    return device(name);
  } catch (const DeviceUnavailable&) {
    Device fallback = default_device();
    return fallback.supports(type) ? fallback : device("check");
  }
}

/// `bytes` has the elements in row-major and little-endian order.
Array restore(nb::handle bytes, Given<Shape> shape, Given<DType> dtype, std::string_view place) {
  const Site site{"unpickling"};
  const nb::object memory = nb::steal(PyMemoryView_GetContiguous(bytes.ptr(), PyBUF_READ, 'C'));
  if (!memory.is_valid()) throw nb::python_error();
  const Py_buffer& view = *PyMemoryView_GET_BUFFER(memory.ptr());
  const Shape extents = converted(shape, site);
  const DType type = converted(dtype, site);
  return without_gil([&] {
    return detail::copy_from_host(view.buf, view.len / itemsize(type), type, extents,
                                  device_or_default(place, type), {});
  });
}

nb::tuple reduce(Given<Input> self, int protocol) {
  constexpr int with_buffers = 5;
  const Array x = converted(self, {"pickle"}).array;
  const nb::object core = nb::module_::import_("lanefuse._core");
  if (x.is_sparse()) {
    const CsrParts parts = without_gil([&] { return csr_parts(x); });
    return nb::make_tuple(core.attr("_restore_sparse"),
                          nb::make_tuple(parts.row_starts, parts.columns, parts.values, x.shape()));
  }
  nb::object bytes = nb::steal(PyBytes_FromStringAndSize(nullptr, x.nbytes()));
  if (!bytes.is_valid()) throw nb::python_error();
  const std::span room(PyBytes_AS_STRING(bytes.ptr()), x.nbytes());
  without_gil([&] { read_bytes(x, std::as_writable_bytes(room)); });
  // A transport such as Dask's can then send the elements without copying them into the pickle.
  if (protocol >= with_buffers) bytes = nb::module_::import_("pickle").attr("PickleBuffer")(bytes);
  return nb::make_tuple(core.attr("_restore"),
                        nb::make_tuple(bytes, x.shape(), to_string(x.dtype()), x.device().name()));
}

}  // namespace

void bind_pickling(Module& module) {
  module.array.def("__reduce_ex__", reduce,
                   nb::sig("def __reduce_ex__(self, protocol: typing.SupportsIndex, /) -> "
                           "tuple[typing.Any, ...]"));
  module.core.def("_restore", restore);
  define(
      module.core, "_restore_sparse",
      +[](Input row_starts, Input columns, Input values, const Shape& shape) {
        const Device home = values.array.device();
        return from_csr(row_starts.array.to(home), columns.array.to(home), values, shape);
      });
  // Functions and methods are pickled by name. Their types are this module's own, as its domain is.
  const nb::object by_name = nb::cpp_function(
      [](nb::handle function) -> nb::object { return function.attr("__qualname__"); });
  for (const nb::object& example :
       {nb::getattr(module.core, "_restore"), nb::getattr(module.array, "copy")}) {
    nb::module_::import_("copyreg").attr("pickle")(example.type(), by_name);
  }
}

}  // namespace lanefuse::python
