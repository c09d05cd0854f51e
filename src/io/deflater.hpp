#pragma once

#include <new>
#include <string_view>
#include <vector>

#define ZLIB_CONST
#include <zlib.h>

#include "support/function_ref.hpp"

namespace lanefuse::io {

class Deflater {
 public:
  /// `window_bits` is zlib's, and also chooses what wraps the stream.
  explicit Deflater(int window_bits) {
    constexpr int default_memory_level = 8;
    if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_bits, default_memory_level,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  Deflater(const Deflater&) = delete;
  Deflater& operator=(const Deflater&) = delete;
  ~Deflater() { deflateEnd(&stream_); }

  void feed(std::string_view plain, int flush, FunctionRef<void(std::string_view)> sink) {
    stream_.next_in = reinterpret_cast<const Bytef*>(plain.data());
    stream_.avail_in = plain.size();
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(packed_.data());
      stream_.avail_out = packed_.size();
      deflate(&stream_, flush);
      sink({packed_.data(), packed_.size() - stream_.avail_out});
    } while (stream_.avail_out == 0);
  }

 private:
  z_stream stream_{};
  std::vector<char> packed_ = std::vector<char>(64 << 10);
};

}  // namespace lanefuse::io
