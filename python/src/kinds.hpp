#pragma once

#include <lanefuse/dtype.hpp>

namespace lanefuse::python {

/// Whether both are bools, both integers or both floats.
constexpr bool is_same_kind(DType a, DType b) {
  return is_integer(a) == is_integer(b) && is_floating(a) == is_floating(b);
}

}  // namespace lanefuse::python
