#pragma once

// Opening and reading a file. A reader's IoError gives only the cause, and `naming_the_file`
// completes it.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>

#include "support/fail.hpp"

namespace lanefuse::io {

/// A read that the system refuses throws std::ios::failure, so that it cannot pass for the end.
std::ifstream open_for_reading(const std::filesystem::path& path);

/// A file of over `max_bytes` is refused before it is read.
std::string read_bytes(const std::filesystem::path& path, std::size_t max_bytes = SIZE_MAX);

template <class Read>
auto naming_the_file(const std::filesystem::path& path, const Read& read) {
  const auto named = [&](std::string_view cause, std::error_code code) {
    return IoError(fmt::format("cannot load {}: {}", path.string(), cause), code);
  };
  try {
    return read();
  } catch (const IoError& error) {
    throw named(error.what(), error.code);
  } catch (const std::ios::failure& error) {
    throw named(error.code().message(), error.code());
  } catch (const std::bad_alloc&) {
    fail<OutOfMemory>("cannot load {}: the host has too little memory for it", path.string());
  }
}

}  // namespace lanefuse::io
