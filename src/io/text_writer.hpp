#pragma once

#include <filesystem>

#include <fmt/format.h>

#include "io/gzip.hpp"

namespace lanefuse::io {

/// A text file that appears whole or not at all, compressed if its name ends in .gz.
class TextWriter {
 public:
  explicit TextWriter(const std::filesystem::path& path);

  /// Any call may throw Interrupted.
  template <class Format, class... Args>
  void print(const Format& format, const Args&... args) {
    fmt::format_to(fmt::appender(pending_), format, args...);
    if (pending_.size() >= piece_bytes) flush(false);
  }
  void commit();

 private:
  static constexpr std::size_t piece_bytes = 1 << 18;

  void flush(bool is_last);

  AtomicFile file_;
  GzipSink compress_;
  fmt::memory_buffer pending_;
};

}  // namespace lanefuse::io
