#pragma once

#include "arguments.hpp"

namespace lanefuse::python {

/// From a slice or a range.
inline Slice slice_from(nb::handle object, const Site& site) {
  const auto part = [&](const char* name) {
    return convert<std::optional<Integer>>(object.attr(name), site);
  };
  return {part("start"), part("stop"), part("step").value_or(1)};
}

}  // namespace lanefuse::python
