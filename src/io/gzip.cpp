#include "io/gzip.hpp"

#include "support/fail.hpp"

#if LANEFUSE_HAS_ZLIB

#include <algorithm>
#include <memory>

#include "io/deflater.hpp"
#include "support/interruption.hpp"

namespace lanefuse::io {

namespace {

/// zlib's way to ask for gzip's header and checksum.
constexpr int gzip_window_bits = 16 + MAX_WBITS;

}  // namespace

std::string gunzip(std::string_view packed, std::size_t max_bytes) {
  constexpr std::size_t piece = 1 << 16;
  z_stream stream{};
  if (inflateInit2(&stream, gzip_window_bits) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  std::string plain;
  while (true) {
    check_interruption();
    const std::size_t offered = std::min(packed.size(), piece);
    plain.resize(plain.size() + piece);
    stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(&plain[plain.size() - piece]);
    stream.avail_out = piece;
    const int status = inflate(&stream, Z_NO_FLUSH);
    packed.remove_prefix(offered - stream.avail_in);
    plain.resize(plain.size() - stream.avail_out);
    if (plain.size() > max_bytes) {
      fail<IoError>("it unpacks to more than the limit of {} MiB", max_bytes >> 20);
    }
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_BUF_ERROR) fail<IoError>("it is cut short: its gzip data end too soon");
    if (status == Z_STREAM_END) {
      // Appending to a file adds another stream, and tapes pad with zeros.
      if (packed.find_first_not_of('\0') == std::string_view::npos) return plain;
      inflateReset(&stream);
    } else if (status != Z_OK) {
      fail<IoError>("its gzip data are damaged: {}", stream.msg != nullptr ? stream.msg : "");
    }
  }
}

GzipSink gzip_into(AtomicFile& file) {
  return [&file, deflater = std::make_shared<Deflater>(gzip_window_bits)](std::string_view piece,
                                                                          bool is_last) {
    deflater->feed(piece, is_last ? Z_FINISH : Z_NO_FLUSH,
                   [&](std::string_view packed) { file.write(packed); });
  };
}

}  // namespace lanefuse::io

#else

namespace lanefuse::io {

constexpr std::string_view no_gzip =
    "this build of Lanefuse has no gzip support; install zlib (on Debian, zlib1g-dev) and build it "
    "again";

std::string gunzip(std::string_view /*packed*/, std::size_t /*max_bytes*/) {
  fail<IoError>("{}", no_gzip);
}

GzipSink gzip_into(AtomicFile& /*file*/) { fail<IoError>("cannot write a .gz file: {}", no_gzip); }

}  // namespace lanefuse::io

#endif
