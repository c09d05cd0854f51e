#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include <lanefuse/io.hpp>
#include <lanefuse/manipulation.hpp>

#include "api/evaluate.hpp"
#include "array/primitives.hpp"
#include "io/npy_header.hpp"
#include "runtime/context.hpp"
#include "support/atomic_file.hpp"

namespace lanefuse {

using namespace api;

namespace {

/// Elements pass through the host in pieces, so a file never needs a second copy in memory.
constexpr std::int64_t piece_bytes = 4 << 20;

void normalise(const io::NpyHeader& header, std::span<char> bytes) {
  const int size = itemsize(header.type);
  if (header.type == bool_) {
    for (char& byte : bytes) byte = byte != 0 ? 1 : 0;
  } else if (header.is_byte_swapped) {
    for (auto at = bytes.begin(); at != bytes.end(); at += size) std::reverse(at, at + size);
  }
}

/// Checked before any memory is taken. A pipe cannot tell its size, and fails when it ends.
void require_whole(const std::filesystem::path& path, std::istream& in,
                   const io::NpyHeader& header) {
  std::error_code not_a_file;
  const std::uintmax_t size = std::filesystem::file_size(path, not_a_file);
  if (not_a_file) return;
  const std::int64_t present = static_cast<std::int64_t>(size) - in.tellg();
  const std::int64_t needed = graph::element_count(header.shape) * itemsize(header.type);
  if (present < needed) {
    fail<IoError>("it is cut short: {} of shape {} takes {} bytes, but {} follow the header",
                  to_string(header.type), to_string(header.shape), needed, present);
  }
}

Array load_npy(const std::filesystem::path& path, runtime::Context& context) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) fail<IoError>("it is a directory");
  std::ifstream in(path, std::ios::binary);
  if (!in) fail<IoError>("{}", std::generic_category().message(errno));
  io::NpyHeader header = io::read_npy_header(in);
  try {
    graph::check_shape({"its header is damaged"}, header.shape);
  } catch (const ShapeError& error) {
    throw IoError(error.what());
  }
  require_whole(path, in, header);

  const DType type = header.type;
  if (header.is_fortran_order) std::ranges::reverse(header.shape);
  graph::Storage storage = allocate_dense({"load"}, header.shape, type, context);
  const std::int64_t count = graph::element_count(header.shape);
  std::vector<char> piece;
  for (std::int64_t first = 0; first < count; first += piece_bytes / itemsize(type)) {
    const std::int64_t taken = std::min(piece_bytes / itemsize(type), count - first);
    piece.resize(taken * itemsize(type));
    if (!in.read(piece.data(), std::ssize(piece))) fail<IoError>("it ends before its last element");
    normalise(header, piece);
    context.device().write(range_of(storage, type, first, taken), piece.data());
  }
  Array array = wrap(graph::data(std::move(storage), header.shape, type, context));
  return header.is_fortran_order ? permute_dims(std::move(array)) : array;
}

}  // namespace

Array load(const std::filesystem::path& path, const Device& device) {
  try {
    return load_npy(path, device.context());
  } catch (const IoError& error) {
    fail<IoError>("cannot load {}: {}", path.string(), error.what());
  }
}

void save(const std::filesystem::path& path, Input x) {
  const Call call{"save", x.caller};
  // Other formats will be chosen by these endings, so they must never mean .npy.
  if (path.has_extension() && path.extension() != ".npy") {
    call.fail<InvalidArgument>("cannot write {}: only .npy files can be saved", path.string());
  }
  const Value value = unwrap(call, x);
  const DType type = value.dtype();
  const graph::Storage storage = dense_storage(call, value, type);
  AtomicFile file(path.string());
  file.write(io::format_npy_header(type, value.shape()));
  const std::int64_t count = graph::element_count(value.shape());
  std::string piece;
  for (std::int64_t first = 0; first < count; first += piece_bytes / itemsize(type)) {
    const std::int64_t taken = std::min(piece_bytes / itemsize(type), count - first);
    piece.resize(taken * itemsize(type));
    value.context().device().read(piece.data(), range_of(storage, type, first, taken));
    file.write(piece);
  }
  file.commit(AtomicFile::Durability::Synced);
}

}  // namespace lanefuse
