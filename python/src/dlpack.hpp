#pragma once

// DLPack, versions 0 and 1: sharing memory with other libraries.

#include <cstdint>
#include <utility>

#include <lanefuse/dtype.hpp>
#include <nanobind/ndarray.h>

namespace lanefuse::python::dlpack {

namespace nb = nanobind;

// The numbers and layouts are those of dlpack.h.

enum class Place : std::uint8_t { Host = 1, Cuda = 2, CudaHost = 3, CudaManaged = 13 };
inline constexpr std::uint64_t read_only = 1;
inline constexpr std::uint64_t is_copied = 2;

struct Unversioned {
  static constexpr const char* name = "dltensor";
  static constexpr const char* used_name = "used_dltensor";

  nb::dlpack::dltensor tensor;
  void* context = nullptr;
  void (*deleter)(Unversioned*) = nullptr;
};

struct Versioned {
  static constexpr const char* name = "dltensor_versioned";
  static constexpr const char* used_name = "used_dltensor_versioned";

  std::uint32_t major = 1;
  std::uint32_t minor = 0;
  void* context = nullptr;
  void (*deleter)(Versioned*) = nullptr;
  std::uint64_t flags = 0;
  nb::dlpack::dltensor tensor;
};

/// A kind of place, and its number.
using Location = std::pair<int, int>;
inline constexpr Location host_location = {static_cast<int>(Place::Host), 0};

inline nb::dlpack::dtype encoded(DType type) {
  using enum nb::dlpack::dtype_code;
  const auto code = type == bool_             ? Bool
                    : is_floating(type)       ? Float
                    : is_signed_integer(type) ? Int
                                              : UInt;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * itemsize(type)), 1};
}

/// The kind may be a member of an enumeration.
inline Location location_in(nb::handle pair) {
  const auto item = [&](int k) { return static_cast<int>(nb::int_(nb::handle(pair[k]))); };
  return {item(0), item(1)};
}

}  // namespace lanefuse::python::dlpack
