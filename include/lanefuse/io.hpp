#pragma once

#include <filesystem>

#include <lanefuse/array.hpp>

namespace lanefuse {

/// Reads a NumPy .npy file of format 1 to 3, in either byte order and either element order. Throws
/// IoError, with the cause.
LANEFUSE_API Array load(const std::filesystem::path& path, const Device& device = default_device());

/// Evaluates `x` and writes it as a .npy file. The file is replaced whole or not at all.
LANEFUSE_API void save(const std::filesystem::path& path, Input x);

}  // namespace lanefuse
