#pragma once

#include <filesystem>

#include "test_file.hpp"

namespace piglit {

/// Allows for the mistakes that are known in piglit's own files.
void apply_errata(const std::filesystem::path& path, TestFile& file);

}  // namespace piglit
