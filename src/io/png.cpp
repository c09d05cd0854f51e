// PNG images, through libpng where the build found it.

#include "io/formats.hpp"

#if LANEFUSE_HAS_PNG

#include <array>
#include <bit>
#include <csetjmp>
#include <cstring>
#include <exception>
#include <memory>

#include <png.h>

#include "api/evaluate.hpp"
#include "array/primitives.hpp"
#include "io/signatures.hpp"
#include "runtime/context.hpp"
#include "support/atomic_file.hpp"
#include "support/interruption.hpp"

namespace lanefuse {

using namespace api;

namespace {

/// libpng's state for one file. It reports errors by longjmp, which `run` turns into exceptions.
class Session {
 public:
  enum class Direction : std::uint8_t { Read, Write };

  /// `failure` goes before libpng's own words.
  Session(Direction direction, std::string failure)
      : direction_(direction), failure_(std::move(failure)) {
    const auto create =
        direction == Direction::Read ? png_create_read_struct : png_create_write_struct;
    png = create(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, png_const_charp) {});
    info = png_create_info_struct(png);
    if (info == nullptr) {
      destroy();
      fail<IoError>("libpng {} cannot start", png_get_libpng_ver(nullptr));
    }
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { destroy(); }

  /// A jump may leave `calls`, so it must hold nothing that has a destructor.
  template <class Calls>
  void run(const Calls& calls) {
    if (setjmp(png_jmpbuf(png)) != 0) fail<IoError>("{}: {}", failure_, cause_.data());
    calls();
  }

  /// PNG's 16-bit samples are big-endian.
  void use_host_byte_order() const {
    if constexpr (std::endian::native == std::endian::little) png_set_swap(png);
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  static void on_error(png_structp png, png_const_charp cause) {
    auto& kept = static_cast<Session*>(png_get_error_ptr(png))->cause_;
    std::strncpy(kept.data(), cause, kept.size() - 1);
    png_longjmp(png, 1);
  }

  void destroy() {
    if (direction_ == Direction::Read) {
      png_destroy_read_struct(&png, &info, nullptr);
    } else {
      png_destroy_write_struct(&png, &info);
    }
  }

  Direction direction_;
  std::string failure_;
  std::array<char, 256> cause_ = {};
};

void take_bytes(png_structp png, png_bytep to, std::size_t count) {
  auto& unread = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > unread.size()) png_error(png, "the file is cut short");
  std::memcpy(to, unread.data(), count);
  unread.remove_prefix(count);
}

/// No exception may cross libpng.
void append_bytes(png_structp png, png_bytep from, std::size_t count) {
  bool fits = true;
  try {
    static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<char*>(from), count);
  } catch (const std::exception&) {
    fits = false;
  }
  if (!fits) png_error(png, "the host is out of memory");
}

/// Left untouched, so that a file that turns out to be damaged costs only the rows that it has.
std::unique_ptr<png_byte[]> host_pixels(const Call& call, std::int64_t bytes) {
  try {
    return std::make_unique_for_overwrite<png_byte[]>(bytes);
  } catch (const std::bad_alloc&) {
    call.fail<OutOfMemory>("the host cannot hold the image's {} bytes", bytes);
  }
}

/// The shape of the array that the image becomes, once the file is known to be long enough for it.
Shape checked_shape(const Session& session, std::size_t bytes_left) {
  const std::int64_t height = png_get_image_height(session.png, session.info);
  const std::int64_t width = png_get_image_width(session.png, session.info);
  int channels = png_get_channels(session.png, session.info);
  const double bits =
      static_cast<double>(height * width) * channels * png_get_bit_depth(session.png, session.info);
  if (bits / 8 > double{io::best_deflate_ratio} * static_cast<double>(bytes_left)) {
    fail<IoError>("it is cut short or its header is damaged: {} bytes cannot hold {} x {} pixels",
                  bytes_left, width, height);
  }
  if (png_get_color_type(session.png, session.info) == PNG_COLOR_TYPE_PALETTE) channels = 3;
  const bool lacks_alpha = channels % 2 == 1;
  if (lacks_alpha && png_get_valid(session.png, session.info, PNG_INFO_tRNS) != 0) ++channels;
  return channels == 1 ? Shape{height, width} : Shape{height, width, channels};
}

Array decode(std::string_view unread, runtime::Context& context) {
  if (!unread.starts_with("\x89PNG")) {
    io::refuse_by_signature(unread);
    fail<IoError>("{}", unread.empty() ? "it is empty" : "it is not a PNG image, despite its name");
  }
  Session session(Session::Direction::Read, "it is damaged");
  png_structp png = session.png;
  session.run([&] {
    png_set_read_fn(png, &unread, take_bytes);
    // Of the optional chunks this keeps only transparency, so text and profiles cost nothing.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    // A damaged table of transparency would otherwise be dropped, and the alpha channel with it.
    png_set_crc_action(png, PNG_CRC_DEFAULT, PNG_CRC_ERROR_QUIT);
    png_read_info(png, session.info);
  });
  const Call call{"load"};
  const Shape shape = checked_shape(session, unread.size());
  const DType type = png_get_bit_depth(png, session.info) == 16 ? uint16 : uint8;
  graph::Storage storage = allocate_dense(call, shape, type, context);
  const backend::Range all = range_of(storage, type, 0, graph::element_count(shape));
  const auto pixels = host_pixels(call, all.bytes);
  const std::int64_t row_bytes = all.bytes / shape[0];
  session.run([&] {
    png_set_expand(png);
    session.use_host_byte_order();
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, session.info);
    ensure(static_cast<std::int64_t>(png_get_rowbytes(png, session.info)) == row_bytes,
           "libpng expands an image to another size than expected");
    for (std::int64_t row = 0; row < passes * shape[0]; ++row) {
      check_interruption();
      png_read_row(png, &pixels[row % shape[0] * row_bytes], nullptr);
    }
    png_read_end(png, nullptr);
  });
  context.device().write(all, pixels.get());
  return wrap(graph::data(std::move(storage), shape, type, context));
}

void check_image(const Call& call, const std::filesystem::path& path, const Value& image) {
  if (image.dtype() != uint8 && image.dtype() != uint16) {
    call.fail<TypeError>(
        "cannot write {}: a PNG image is uint8 or uint16, not {}; scale it and convert with astype",
        path.string(), to_string(image.dtype()));
  }
  const Shape& shape = image.shape();
  const bool has_pixels = shape.size() == 2 || (shape.size() == 3 && shape[2] <= 4);
  if (!has_pixels || graph::element_count(shape) == 0 ||
      std::max(shape[0], shape[1]) > PNG_UINT_31_MAX) {
    call.fail<ShapeError>(
        "cannot write {}: a PNG image is (height, width) or (height, width, 1 to 4 channels), with "
        "sides of 1 to 2^31 - 1, not {}",
        path.string(), to_string(shape));
  }
}

}  // namespace

Array io::load_png(const std::filesystem::path& path, const LoadOptions& options) {
  return select(decode(read_bytes(path), options.device.value().context()), options);
}

void io::save_png(const Call& call, const std::filesystem::path& path, const Value& image) {
  static constexpr std::array colour_types = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                              PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  check_image(call, path, image);
  const Shape& shape = image.shape();
  const std::int64_t channels = shape.size() == 2 ? 1 : shape[2];
  const std::int64_t row_bytes = shape[1] * channels * itemsize(image.dtype());
  const auto pixels = host_pixels(call, shape[0] * row_bytes);
  read_elements(call, image, image.dtype(), pixels.get());

  std::string encoded;
  Session session(Session::Direction::Write, "cannot write " + path.string());
  png_structp png = session.png;
  session.run([&] {
    png_set_write_fn(png, &encoded, append_bytes, [](png_structp) {});
    png_set_IHDR(png, session.info, shape[1], shape[0], 8 * itemsize(image.dtype()),
                 colour_types[channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, session.info);
    session.use_host_byte_order();
    for (std::int64_t row = 0; row < shape[0]; ++row) {
      check_interruption();
      png_write_row(png, &pixels[row * row_bytes]);
    }
    png_write_end(png, nullptr);
  });
  AtomicFile file(path.string());
  file.write(encoded);
  file.commit(AtomicFile::Durability::Synced);
}

}  // namespace lanefuse

#else

namespace lanefuse {

namespace {

constexpr std::string_view absence =
    "this build of Lanefuse has no PNG support; install libpng (on Debian, libpng-dev) and build "
    "it again";

}  // namespace

Array io::load_png(const std::filesystem::path& /*path*/, const LoadOptions& /*options*/) {
  fail<IoError>("{}", absence);
}

void io::save_png(const api::Call& /*call*/, const std::filesystem::path& path,
                  const api::Value& /*image*/) {
  fail<IoError>("cannot write {}: {}", path.string(), absence);
}

}  // namespace lanefuse

#endif
