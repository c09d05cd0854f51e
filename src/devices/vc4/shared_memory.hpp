#pragma once

// How the host touches a block. A Pi maps one as device memory, where the unaligned and cache-line
// accesses of `memcpy` and `memset` fault.

#include <cstddef>
#include <span>

namespace lanefuse::vc4 {

void write_shared(std::byte* to, std::span<const std::byte> from);
void read_shared(std::span<std::byte> to, const std::byte* from);
void copy_shared(std::byte* to, const std::byte* from, std::size_t bytes);
void zero_shared(std::byte* to, std::size_t bytes);

}  // namespace lanefuse::vc4
