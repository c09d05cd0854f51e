#include "io/input_file.hpp"

#include <cerrno>

#include "support/interruption.hpp"

namespace lanefuse::io {

std::ifstream open_for_reading(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    throw IoError("it is a directory", std::make_error_code(std::errc::is_a_directory));
  }
  std::ifstream in(path, std::ios::binary);
  if (!in) {
    const std::error_code code(errno, std::generic_category());
    throw IoError(code.message(), code);
  }
  in.exceptions(std::ios::badbit);
  return in;
}

std::string read_bytes(const std::filesystem::path& path, std::size_t max_bytes) {
  constexpr std::size_t piece = 1 << 16;
  const auto require_within_limit = [&](std::uintmax_t size) {
    if (size > max_bytes) fail<IoError>("it is larger than the limit of {} MiB", max_bytes >> 20);
  };
  std::ifstream in = open_for_reading(path);
  std::string bytes;
  std::error_code not_a_file;
  const std::uintmax_t size = std::filesystem::file_size(path, not_a_file);
  if (!not_a_file) {
    require_within_limit(size);
    bytes.reserve(size + piece);
  }
  while (in) {
    check_interruption();
    const std::size_t filled = bytes.size();
    bytes.resize(filled + piece);
    in.read(bytes.data() + filled, piece);
    bytes.resize(filled + in.gcount());
    require_within_limit(bytes.size());
  }
  return bytes;
}

}  // namespace lanefuse::io
