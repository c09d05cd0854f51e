#pragma once

// gzip's format, through zlib. In a build without it, both throw an IoError that says so.

#include <functional>
#include <string>
#include <string_view>

#include "support/atomic_file.hpp"

namespace lanefuse::io {

/// Stops with an IoError once the result is over `max_bytes`.
std::string gunzip(std::string_view packed, std::size_t max_bytes);

/// Compresses each piece into `file`, which must outlive it.
using GzipSink = std::function<void(std::string_view piece, bool is_last)>;
GzipSink gzip_into(AtomicFile& file);

}  // namespace lanefuse::io
