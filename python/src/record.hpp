#pragma once

#include <nanobind/nanobind.h>

namespace lanefuse::python {

namespace nb = nanobind;

/// A class of plain fields, with a repr that lists them.
template <class Record>
nb::class_<Record> record(nb::module_& core, const char* name, const char* doc) {
  return nb::class_<Record>(core, name, doc).def("__repr__", [name](nb::handle self) {
    nb::list fields;
    for (const nb::handle field : self.type().attr("__dict__")) {
      if (nb::str(field).c_str()[0] == '_') continue;
      fields.append(nb::str("{}={!r}").format(field, self.attr(field)));
    }
    return nb::str("{}({})").format(name, nb::str(", ").attr("join")(fields));
  });
}

}  // namespace lanefuse::python
