#pragma once

// A .npy file of records or complex numbers. No Array can hold one, but a kernel's structs can.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace command {

struct Records {
  /// All that stands before the elements.
  std::string header;
  std::vector<std::uint8_t> bytes;
};

/// Nothing for any other file. Throws IoError if it is damaged, or its bytes would mislead a
/// kernel.
std::optional<Records> load_records(const std::filesystem::path& path);
void save_records(const std::filesystem::path& path, const Records& records);

}  // namespace command
