#pragma once

#include <lanefuse/array.hpp>
#include <lanefuse/buffer.hpp>
#include <nanobind/nanobind.h>

namespace lanefuse::python {

/// Python's Buffer, which learns its type at run time and remembers a shape.
struct KernelBuffer {
  /// A copy of the elements.
  explicit KernelBuffer(const Array& x);

  [[nodiscard]] Array to_array(bool shares_memory) const;

  detail::BufferHandle handle;
  DType dtype;
  Shape shape;
};

/// Null unless `object` is one.
const KernelBuffer* kernel_buffer_in(nanobind::handle object);

}  // namespace lanefuse::python
