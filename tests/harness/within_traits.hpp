#pragma once

// What a test may ask of a device whose types or floats fall short of the usual.

#include <vector>

#include <gtest/gtest.h>
#include <lanefuse/system.hpp>

namespace lanefuse::test {

inline DType widest_float(const Device& device) {
  return device.supports(float64) ? float64 : float32;
}

inline std::vector<DType> supported(const Device& device, std::vector<DType> types) {
  std::erase_if(types, [&](DType type) { return !device.supports(type); });
  return types;
}

inline bool has_ieee_floats(const Device& device) { return traits(device).has_ieee_floats; }

/// A tolerance for results of `widest_float`, given the one for float64. That for float32 is the
/// same number of its own last places, up to `most`.
inline double for_widest_float(const Device& device, double tolerance, double most = 3e-5) {
  return device.supports(float64) ? tolerance : std::min(tolerance * 0x1p29, most);
}

}  // namespace lanefuse::test

#define LANEFUSE_NEEDS_FLOAT64() \
  if (!device().supports(float64)) GTEST_SKIP() << "it has no float64"
#define LANEFUSE_NEEDS_IEEE_FLOATS() \
  if (!has_ieee_floats(device())) GTEST_SKIP() << "its floats are not IEEE's"
