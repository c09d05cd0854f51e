#pragma once

#include <lanefuse/monoid.hpp>

#include "arguments.hpp"

namespace lanefuse::python {

LANEFUSE_CONVERSION(Monoid, "Monoid");

/// One array for each part of a monoid over tuples.
struct Parts : Inputs {};

template <>
struct Conversion<Parts> {
  static constexpr auto name = nb::detail::const_name("tuple[lanefuse._typing.ArrayLike, ...]");

  /// A tuple, or a list of arrays. Any other list is one array's elements.
  static bool accepts(nb::handle object) noexcept;
  static Parts from(nb::handle object, const Site& site) { return {convert<Inputs>(object, site)}; }
};

}  // namespace lanefuse::python
