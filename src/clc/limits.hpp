#pragma once

// Clang and the translation both recurse, and both macros and calls multiply as they expand, so
// each is bounded. docs/opencl.md states these.

#include <cstddef>
#include <cstdint>

namespace lanefuse::clc {

inline constexpr std::size_t max_source_bytes = std::size_t{16} << 20;
/// Counting those that macros make on the way.
inline constexpr std::size_t max_tokens = 4'000'000;
/// Each element of an initialiser list counts by itself.
inline constexpr std::size_t max_statement_tokens = 32'768;
/// Of statements and expressions within each other, through calls too.
inline constexpr int max_depth = 4'000;
/// Instructions in a kernel, and as many statements and expressions, with its calls expanded.
inline constexpr std::size_t max_kernel_size = 1'000'000;
/// Of one variable, in any address space.
inline constexpr std::int64_t max_object_bytes = 16 << 20;

}  // namespace lanefuse::clc
