#include "io/npy.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <system_error>

#include <lanefuse/io.hpp>
#include <lanefuse/manipulation.hpp>

#include "api/evaluate.hpp"
#include "array/primitives.hpp"
#include "io/formats.hpp"
#include "io/npy_header.hpp"
#include "runtime/context.hpp"
#include "support/atomic_file.hpp"
#include "support/interruption.hpp"

namespace lanefuse {

using namespace api;

namespace {

/// Elements pass through the host in pieces, so a file never needs a second copy in memory.
constexpr std::int64_t piece_bytes = 1 << 20;

template <class From, class Change>
void change_each(std::span<char> bytes, const Change& change) {
  char* to = bytes.data();
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(From)) {
    From element;
    std::memcpy(&element, &bytes[at], sizeof element);
    const auto changed = change(element);
    std::memcpy(to, &changed, sizeof changed);
    to += sizeof changed;
  }
}

void normalise(const io::NpyHeader& header, std::span<char> bytes) {
  const int size = itemsize(header.type);
  if (header.type == bool_) {
    for (char& byte : bytes) byte = byte != 0 ? 1 : 0;
  } else if (header.is_byte_swapped && size == 2) {
    change_each<std::uint16_t>(bytes, [](std::uint16_t x) { return __builtin_bswap16(x); });
  } else if (header.is_byte_swapped && size == 4) {
    change_each<std::uint32_t>(bytes, [](std::uint32_t x) { return __builtin_bswap32(x); });
  } else if (header.is_byte_swapped && size == 8) {
    change_each<std::uint64_t>(bytes, [](std::uint64_t x) { return __builtin_bswap64(x); });
  }
}

/// Checked before any memory is taken.
void require_whole(const io::NpyHeader& header, std::int64_t bytes) {
  const std::int64_t present = bytes - header.bytes;
  const std::int64_t needed = graph::element_count(header.shape) * itemsize(header.type);
  if (present < needed) {
    fail<IoError>("it is cut short: {} of shape {} takes {} bytes, but {} follow the header",
                  to_string(header.type), to_string(header.shape), needed, present);
  }
}

}  // namespace

Array io::read_npy(std::istream& in, std::optional<std::int64_t> bytes, runtime::Context& context,
                   std::optional<DType> wanted) {
  io::NpyHeader header = io::read_npy_header(in);
  try {
    graph::check_shape({"its header is damaged"}, header.shape);
  } catch (const ShapeError& error) {
    throw IoError(error.what());
  }
  if (bytes) require_whole(header, *bytes);

  // Narrowing on the way in halves the memory, and suits a device that lacks float64.
  const DType type = header.type == float64 && wanted == float32 ? float32 : header.type;
  const int size = itemsize(header.type);
  if (header.is_fortran_order) std::ranges::reverse(header.shape);
  graph::Storage storage = allocate_dense({"load"}, header.shape, type, context);
  const std::int64_t count = graph::element_count(header.shape);
  std::vector<char> piece;
  for (std::int64_t first = 0; first < count; first += piece_bytes / size) {
    check_interruption();
    const std::int64_t taken = std::min(piece_bytes / size, count - first);
    piece.resize(taken * size);
    if (!in.read(piece.data(), std::ssize(piece))) fail<IoError>("it ends before its last element");
    normalise(header, piece);
    if (type != header.type)
      change_each<double>(piece, [](double x) { return static_cast<float>(x); });
    context.device().write(range_of(storage, type, first, taken), piece.data());
  }
  Array array = wrap(graph::data(std::move(storage), header.shape, type, context));
  return header.is_fortran_order ? permute_dims(std::move(array)) : array;
}

void io::write_npy(const Call& call, const Value& value,
                   FunctionRef<void(std::string_view)> write) {
  const DType type = value.dtype();
  const graph::Storage storage = dense_storage(call, value, type);
  write(io::format_npy_header(type, value.shape()));
  const std::int64_t count = graph::element_count(value.shape());
  std::string piece;
  for (std::int64_t first = 0; first < count; first += piece_bytes / itemsize(type)) {
    check_interruption();
    const std::int64_t taken = std::min(piece_bytes / itemsize(type), count - first);
    piece.resize(taken * itemsize(type));
    value.context().device().read(piece.data(), range_of(storage, type, first, taken));
    write(piece);
  }
}

Array io::load_npy(const std::filesystem::path& path, const LoadOptions& options) {
  std::ifstream in = open_for_reading(path);
  std::error_code not_a_file;
  std::optional<std::int64_t> bytes = std::filesystem::file_size(path, not_a_file);
  if (not_a_file) bytes.reset();
  return select(read_npy(in, bytes, options.device.value().context(), options.dtype), options);
}

void io::save_npy(const Call& call, const std::filesystem::path& path, const Value& value) {
  AtomicFile file(path.string());
  write_npy(call, value, [&](std::string_view piece) { file.write(piece); });
  file.commit(AtomicFile::Durability::Synced);
}

}  // namespace lanefuse
