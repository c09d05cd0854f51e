#pragma once

#include <memory>

#include "backend/device.hpp"

namespace lanefuse::runtime {

/// Device memory that goes back to its pool with its last reference.
struct Memory {
  /// Its size is what was asked for, whatever the pool rounded it to.
  backend::Range range;
  /// The application owns it, so it is never freed, pooled or overwritten in place.
  bool borrowed = false;
};

using MemoryRef = std::shared_ptr<const Memory>;

}  // namespace lanefuse::runtime
