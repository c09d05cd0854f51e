#pragma once

// An allocation of this device is its bus address, in the guise of a pointer.

#include <bit>

#include "backend/device.hpp"

namespace lanefuse::vc4 {

inline void* allocation_at(std::uint32_t address) {
  return std::bit_cast<void*>(std::uintptr_t{address});
}

inline std::uint32_t address_of(backend::Range range) {
  return std::bit_cast<std::uintptr_t>(range.allocation) + range.offset;
}

}  // namespace lanefuse::vc4
