#pragma once

#include <string>
#include <string_view>

#include <lanefuse/error.hpp>
#include <nanobind/nanobind.h>

namespace lanefuse::python {

namespace nb = nanobind;

/// Memory cannot be shared as asked.
struct BufferError : InvalidArgument {
  using InvalidArgument::InvalidArgument;
};

/// Words its message as the library does.
template <class Exception>
[[noreturn]] void fail(std::string_view operation, const std::string& problem) {
  throw Exception(std::string(operation) + ": " + problem);
}

std::string class_name_of(nb::handle object);

}  // namespace lanefuse::python
