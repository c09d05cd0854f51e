#pragma once

#include <lanefuse/buffer.hpp>

#include "runtime/context.hpp"

namespace lanefuse::detail {

/// The bytes that a buffer covers.
inline backend::Range range_of(const BufferHandle& buffer) {
  const backend::Range& whole = buffer.memory->range;
  return {whole.allocation, whole.offset + buffer.offset, buffer.size * buffer.element_bytes};
}

/// How many bytes past a multiple of `align` the buffer starts. `align` is at most 256.
inline std::int64_t misalignment(const BufferHandle& buffer, std::int64_t align) {
  const backend::Range range = range_of(buffer);
  // A device's own allocations are aligned, and need not be addresses.
  const auto base =
      buffer.memory->borrowed ? reinterpret_cast<std::uintptr_t>(range.allocation) : 0;
  return static_cast<std::int64_t>((base + range.offset) % align);
}

}  // namespace lanefuse::detail
