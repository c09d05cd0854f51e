#include "kernel_buffer.hpp"

#include <lanefuse/exchange.hpp>
#include <lanefuse/interop.hpp>
#include <lanefuse/manipulation.hpp>

#include "asarray.hpp"
#include "bind.hpp"

namespace lanefuse::python {

KernelBuffer::KernelBuffer(const Array& x)
    : handle(detail::buffer_from_array(x, x.dtype())), dtype(x.dtype()), shape(x.shape()) {}

Array KernelBuffer::to_array(bool shares_memory) const {
  using enum detail::Sharing;
  return detail::array_from_buffer(handle, dtype, shape, shares_memory ? Share : Copy, Caller());
}

const KernelBuffer* kernel_buffer_in(nb::handle object) {
  const bool is_one = nb::isinstance<KernelBuffer>(object) && nb::inst_ready(object);
  return is_one ? nb::inst_ptr<KernelBuffer>(object) : nullptr;
}

namespace {

void overwrite(const KernelBuffer& self, Given<Input> given) {
  const Array x = array_from(given.object, "write", {self.dtype, self.handle.device});
  without_gil([&] {
    std::vector<std::byte> bytes(self.handle.size * self.handle.element_bytes);
    read_bytes(broadcast_to(x, self.shape), bytes);
    self.handle.write(bytes.data(), self.handle.size);
  });
}

KernelBuffer sliced(const KernelBuffer& self, Integer first, Integer count) {
  KernelBuffer part = self;
  part.handle = self.handle.slice(first, count);
  part.shape = {count};
  return part;
}

}  // namespace

void bind_kernel_buffer(Module& module) {
  nb::class_<KernelBuffer> type(
      module.core, "Buffer", nb::is_final(),
      "Mutable memory on a device, for kernels to read and write.\n\n"
      "It starts as a copy of anything that `asarray` takes, and `asarray` reads it.");
  type.def(
          "__init__",
          [](KernelBuffer* self, Given<Input> elements, Given<std::optional<DType>> dtype,
             Given<std::optional<Device>> device) {
            const Site site{"Buffer"};
            const Array x = array_from(elements.object, site.operation,
                                       {converted(dtype, site), converted(device, site)});
            without_gil([&] { new (self) KernelBuffer(x); });
          },
          "elements"_a, "dtype"_a = nb::none(), nb::kw_only(), "device"_a = nb::none())
      .def_prop_ro("shape", [](const KernelBuffer& self) { return self.shape; })
      .def_prop_ro("size", [](const KernelBuffer& self) { return self.handle.size; })
      .def_prop_ro("dtype", [](const KernelBuffer& self) { return self.dtype; })
      .def_prop_ro("device", [](const KernelBuffer& self) { return self.handle.device; })
      .def("write", overwrite, "Replaces the contents, after the work issued so far.", "elements"_a)
      .def("__array__",
           [](const KernelBuffer& self, const nb::args& args, const nb::kwargs& kwargs) {
             return nb::cast(without_gil([&] { return self.to_array(true); }))
                 .attr("__array__")(*args, **kwargs);
           })
      .def("__repr__", [](const KernelBuffer& self) {
        return nb::str("Buffer(shape={}, dtype={}, device='{}')")
            .format(self.shape, self.dtype, self.handle.device);
      });
  define(type, "slice", sliced, "`count` elements from `first` on, sharing this buffer's memory.",
         "first"_a, "count"_a);
}

}  // namespace lanefuse::python
