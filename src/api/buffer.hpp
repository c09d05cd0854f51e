#pragma once

#include <lanefuse/buffer.hpp>

#include "runtime/context.hpp"

namespace lanefuse::detail {

/// The bytes that a buffer covers.
inline backend::Range range_of(const BufferHandle& buffer) {
  const backend::Range& whole = buffer.memory->range;
  return {whole.allocation, whole.offset + buffer.offset, buffer.size * buffer.element_bytes};
}

}  // namespace lanefuse::detail
