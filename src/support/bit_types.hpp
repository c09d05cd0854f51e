#pragma once

#include <lanefuse/dtype.hpp>

namespace lanefuse {

constexpr DType unsigned_of_size(int bytes) {
  return bytes == 1 ? uint8 : bytes == 2 ? uint16 : bytes == 4 ? uint32 : uint64;
}

}  // namespace lanefuse
