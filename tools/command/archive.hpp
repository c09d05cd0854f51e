#pragma once

// One array of a .npz file.

#include <filesystem>
#include <string>

#include <lanefuse/array.hpp>

#include "commands.hpp"

namespace command {

/// An empty `name` stands for the only array.
lf::Array load_member(const std::filesystem::path& path, const std::string& name,
                      const lf::Device& device);

/// Writes an archive with `array` as `name`, and with the other arrays of `earlier` if that exists.
void save_member(const std::filesystem::path& path, const std::filesystem::path& earlier,
                 const std::string& name, const lf::Array& array);

}  // namespace command
