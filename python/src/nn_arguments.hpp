#pragma once

#include <lanefuse/nn/functions.hpp>

#include "bind.hpp"

namespace lanefuse::python {

template <>
struct Conversion<nn::Size2d> {
  static constexpr auto name = Conversion<Shape>::name;

  static nn::Size2d from(nb::handle object, const Site& site) {
    const Shape extents = convert<Shape>(object, site);
    if (extents.empty() || extents.size() > 2) {
      fail<ShapeError>(site.operation,
                       "expected an int or (height, width), not " + to_string(extents));
    }
    return {extents.front(), extents.back()};
  }
};

inline std::optional<Array> array_or_none(const std::optional<Input>& given) {
  return given ? std::optional(std::move(given->array)) : std::nullopt;
}

/// Calls `define` with the names and defaults of the members of Conv1dOptions and Conv2dOptions.
void with_convolution_options(const auto& define) {
  define("stride"_a = 1, "padding"_a = 0, "dilation"_a = 1);
}

/// Likewise for PoolOptions.
void with_pool_options(const auto& define) {
  define("stride"_a = nb::none(), "padding"_a = 0, "ceil_mode"_a = false, "count_padding"_a = true);
}

}  // namespace lanefuse::python
