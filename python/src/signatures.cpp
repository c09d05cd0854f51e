#include "module.hpp"

namespace lanefuse::python {

void bind_signatures(Module& module) {
  const nb::object signature = nb::handle(&PyProperty_Type)(nb::cpp_function([](nb::handle self) {
    return nb::module_::import_("lanefuse._signatures").attr("signature_of")(self);
  }));
  const nb::object function = module.core.attr("add");
  const nb::object method = module.array.attr("sum");
  const nb::object bound_method = method.attr("__get__")(module.core);
  // Their types are this module's own, as its domain is, but Python may not add to them.
  for (const nb::object& example : {function, method, bound_method}) {
    PyTypeObject* type = Py_TYPE(example.ptr());
    nb::borrow(type->tp_dict)["__signature__"] = signature;
    PyType_Modified(type);
  }
}

}  // namespace lanefuse::python
