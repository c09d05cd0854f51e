#pragma once

#include <optional>
#include <string_view>

#include <lanefuse/exchange.hpp>
#include <nanobind/nanobind.h>

namespace lanefuse::python {

namespace nb = nanobind;

/// How an array is to be made: mostly the keywords of `asarray`.
struct Wanted {
  std::optional<DType> dtype = {};
  std::optional<Device> device = {};
  std::optional<bool> copy = {};
  /// For Python's floats, if no type is wanted.
  DType real = float32;
};

/// From anything that `asarray` takes.
Array array_from(nb::handle object, std::string_view operation, const Wanted& wanted);

/// `x` with the type and on the device wanted, and in memory of its own if a copy is.
Array conformed(Array x, std::string_view operation, const Wanted& wanted);
/// From the host's memory, which is shared only if a copy is forbidden.
Array array_from_host(const Strided& host, std::string_view operation, const Wanted& wanted);
/// Whether it offers DLPack from anywhere but the host's ordinary memory.
bool is_on_accelerator(nb::handle object);
/// From an object with `__dlpack__`, whose memory is shared only if a copy is forbidden.
Array array_from_dlpack(nb::handle object, std::string_view operation, const Wanted& wanted);

/// Throws if another library, which records nothing, would lose a gradient by taking `x`.
void require_no_gradient(const Array& x, std::string_view operation);

}  // namespace lanefuse::python
