#include "errors.hpp"

#include <algorithm>
#include <string>

#include <nanobind/stl/string.h>

#include "module.hpp"

namespace lanefuse::python {

namespace {

/// How Python writes what a message names in C++.
constexpr std::pair<std::string_view, std::string_view> spellings[] = {
    {"lf::", "lf."},
    {"nn::", "nn."},
    {"random::", "random."},
    {" .axis", " axis="},
    {" .columns", " columns="},
    {" .rows", " rows="},
    {" .dtype", " dtype="},
    {" .delimiter", " delimiter="},
    {" .decimal", " decimal="},
    {" .header", " header="},
    {" .skip_lines", " skip_lines="},
    {"= to false", "=False"},
    {"= to {0, -1}", "=(0, -1)"},
    {" .global", " global_size"},
    {".local has", "local_size has"},
    {".offset has", "offset has"},
    {" .offset", " offset"}};

/// The traceback names the user's line, so the binding's is dropped.
nb::str reworded(const std::exception& error) {
  std::string message = error.what();
  const std::size_t place = message.rfind(" (at ");
  if (place != std::string::npos && message.find("pp:", place) != std::string::npos) {
    message.erase(place);
  }
  for (const auto& [theirs, ours] : spellings) {
    for (std::size_t at = 0; (at = message.find(theirs, at)) != std::string::npos;
         at += ours.size()) {
      message.replace(at, theirs.size(), ours);
    }
  }
  // A message may quote a file that is not UTF-8.
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "backslashreplace"));
}

template <class Kind>
bool is(const Error& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

/// C++ has one class for indices and axes, where NumPy has two.
bool is_about_an_axis(std::string_view message) {
  const std::string_view problem = message.substr(std::min(message.find(": "), message.size()));
  return problem.starts_with(": axis ") || problem.starts_with(": axes ");
}

/// The most derived come first.
const char* class_of(const Error& error) {
  if (is<IndexError>(error) && is_about_an_axis(error.what())) return "AxisError";
#define LANEFUSE_NAME_IF(Kind) \
  if (is<Kind>(error)) return #Kind
  LANEFUSE_NAME_IF(OverflowError);
  LANEFUSE_NAME_IF(TypeError);
  LANEFUSE_NAME_IF(ShapeError);
  LANEFUSE_NAME_IF(IndexError);
  LANEFUSE_NAME_IF(BufferError);
  LANEFUSE_NAME_IF(CompileError);
  LANEFUSE_NAME_IF(DeviceUnavailable);
  LANEFUSE_NAME_IF(OutOfMemory);
  LANEFUSE_NAME_IF(KernelFault);
  LANEFUSE_NAME_IF(DeviceLost);
  LANEFUSE_NAME_IF(InternalError);
#undef LANEFUSE_NAME_IF
  return is<InvalidArgument>(error) ? "ValueError" : "Error";
}

void set_error(nb::handle exception) { PyErr_SetObject(exception.type().ptr(), exception.ptr()); }

void translate(const std::exception_ptr& thrown, void* module) {
  const nb::handle errors = static_cast<PyObject*>(module);
  try {
    std::rethrow_exception(thrown);
  } catch (const Interrupted&) {
    if (PyErr_CheckSignals() == 0) PyErr_SetNone(PyExc_KeyboardInterrupt);
  } catch (const IoError& error) {
    set_error(errors.attr("io_error")(reworded(error), error.code.value()));
  } catch (const Error& error) {
    set_error(errors.attr(class_of(error))(reworded(error)));
  }
}

}  // namespace

std::string class_name_of(nb::handle object) { return nb::inst_name(object).c_str(); }

void bind_errors(Module& /*module*/) {
  nb::register_exception_translator(translate,
                                    nb::module_::import_("lanefuse._errors").release().ptr());
}

}  // namespace lanefuse::python
