#include "launch_arguments.hpp"

#include <algorithm>

#include "asarray.hpp"
#include "bind.hpp"

namespace lanefuse::python {

namespace {

using Kind = KernelParameter::Kind;

KernelArgument holding(KernelArgument::Contents contents) {
  KernelArgument argument(nullptr);
  argument.contents() = std::move(contents);
  return argument;
}

bool is_numpy_array(nb::handle object) {
  return nb::hasattr(object, "__array_interface__") && nb::hasattr(object, "__dlpack__");
}

bool holds_records(nb::handle object) {
  return is_numpy_array(object) && !object.attr("dtype").attr("names").is_none();
}

bool can_be_replaced(nb::handle object) {
  return array_in(object) != nullptr ||
         (is_numpy_array(object) && nb::cast<bool>(object.attr("flags").attr("writeable")));
}

}  // namespace

LaunchArguments::LaunchArguments(const ProgramKernel& kernel, Device device, const nb::args& given)
    : operation_("kernel '" + kernel.name() + "'"), device_(std::move(device)) {
  const std::vector<KernelParameter> parameters = kernel.parameters();
  // The library words the error for a wrong number of them.
  list_.assign(given.size(), nullptr);
  if (given.size() != parameters.size()) return;
  for (std::size_t k = 0; k < given.size(); ++k) list_[k] = argument(given[k], parameters[k]);
}

KernelArgument LaunchArguments::argument(nb::handle object, const KernelParameter& parameter) {
  if (object.is_none()) return nullptr;
  if (nb::isinstance<LocalMemory>(object)) return nb::cast<LocalMemory>(object);
  if (parameter.kind == Kind::LocalMemory)
    refuse(object, parameter, "; pass lf.local_memory(bytes)");
  if (parameter.kind == Kind::Value || parameter.kind == Kind::Struct)
    return value(object, parameter);
  if (parameter.kind == Kind::Buffer) return holding(buffer(object, parameter));
  if (!is_list_or_tuple(object)) refuse(object, parameter);
  std::vector<detail::TypedBuffer> buffers;
  for (const nb::handle item : object) buffers.push_back(buffer(item, parameter));
  return holding(std::move(buffers));
}

KernelArgument LaunchArguments::value(nb::handle object, const KernelParameter& parameter) const {
  const Site site{operation_};
  if (parameter.kind == Kind::Struct || PyBytes_Check(object.ptr())) {
    if (PyObject_CheckBuffer(object.ptr()) == 0)
      refuse(object, parameter, "; pass its bytes, or a NumPy record");
    const nb::bytes bytes(nb::handle(&PyMemoryView_Type)(object));
    return KernelArgument::from_bytes({static_cast<const std::byte*>(bytes.data()), bytes.size()});
  }
  if (const std::optional<Scalar> number = number_in(object, site)) return *number;
  const Array* array = array_in(object);
  if (array != nullptr && array->ndim() == 0) return convert<Scalar>(object, site);
  if (parameter.lanes == 1 || !nb::isinstance<nb::iterable>(object)) refuse(object, parameter);
  std::vector<Scalar> lanes;
  for (const nb::handle lane : object) lanes.push_back(convert<Scalar>(lane, site));
  return lanes;
}

detail::TypedBuffer LaunchArguments::buffer(nb::handle object, const KernelParameter& parameter) {
  if (const KernelBuffer* own = kernel_buffer_in(object)) return {own->handle, own->dtype};
  if (number_in(object, {operation_}) || PyUnicode_Check(object.ptr())) refuse(object, parameter);
  if (!parameter.read_only && !can_be_replaced(object)) {
    refuse(object, parameter,
           ", where what the kernel writes would be lost; pass a Buffer, an Array or a writable "
           "NumPy array");
  }
  auto copy = std::ranges::find_if(copies_, [&](const Copy& one) { return one.source.is(object); });
  if (copy == copies_.end()) {
    const Wanted wanted{is_list_or_tuple(object) ? parameter.dtype : std::nullopt, device_};
    const nb::object elements =
        holds_records(object) ? object.attr("tobytes")() : nb::borrow(object);
    const Array x = array_from(elements, operation_, wanted);
    copy = copies_.insert(
        copy, {nb::borrow(object), without_gil([&] { return KernelBuffer(x); }), false});
  }
  copy->is_written |= !parameter.read_only;
  return {copy->buffer.handle, copy->buffer.dtype};
}

void LaunchArguments::refuse(nb::handle object, const KernelParameter& parameter,
                             const std::string& advice) const {
  fail<TypeError>(operation_, "'" + parameter.name + "' takes " + to_string(parameter) + ", not " +
                                  class_name_of(object) + advice);
}

void LaunchArguments::write_back() const {
  for (const Copy& copy : copies_) {
    if (!copy.is_written) continue;
    // Nothing else can reach the buffer, so it need not be copied again.
    Array result = without_gil([&] { return copy.buffer.to_array(true); });
    if (const Array* old = array_in(copy.source)) {
      const Device home = old->device();
      nb::cast<Array&>(copy.source) = without_gil([&] { return result.to(home); });
      continue;
    }
    nb::object host = nb::cast(std::move(result)).attr("__array__")();
    if (holds_records(copy.source)) host = host.attr("view")(copy.source.attr("dtype"));
    copy.source[nb::ellipsis()] = host.attr("reshape")(copy.source.attr("shape"));
  }
}

}  // namespace lanefuse::python
