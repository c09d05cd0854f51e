#include "fashion_mnist.hpp"

#include <array>
#include <memory>
#include <stdexcept>
#include <vector>

#include <fmt/core.h>
#include <lanefuse/creation.hpp>
#include <lanefuse/manipulation.hpp>
#include <zlib.h>

namespace fashion_mnist {

namespace lf = lanefuse;

namespace {

/// Reads a gzipped IDX file of bytes: the word 0x0800 + rank, the extents, and the elements.
lf::Array read_idx(const std::string& path, unsigned rank, const lf::Device& device) {
  constexpr double max_elements = 1 << 30;
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) {
    throw std::runtime_error(fmt::format(
        "cannot open {}; install dataset-fashion-mnist, or name the folder that holds it", path));
  }
  const auto require = [&](bool holds, const char* problem) {
    if (!holds) throw std::runtime_error(fmt::format("{} {}", path, problem));
  };
  const auto read = [&](void* to, std::size_t bytes) {
    require(gzfread(to, 1, bytes, file.get()) == bytes, "is damaged or cut short");
  };
  const auto big_endian_word = [&] {
    std::array<std::uint8_t, 4> bytes{};
    read(bytes.data(), bytes.size());
    return std::uint32_t{bytes[0]} << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
  };

  require(big_endian_word() == 0x0800 + rank, "is not the expected kind of IDX file");
  lf::Shape shape;
  double count = 1;
  while (shape.size() < rank) count *= static_cast<double>(shape.emplace_back(big_endian_word()));
  require(count >= 1 && count <= max_elements, "claims an impossible size");
  std::vector<std::uint8_t> elements(static_cast<std::size_t>(count));
  read(elements.data(), elements.size());
  return lf::asarray(elements, shape, device);
}

}  // namespace

Examples load(const std::string& directory, const std::string& part, const lf::Device& device) {
  const std::string stem = directory + "/" + part;
  const lf::Array images = read_idx(stem + "-images-idx3-ubyte.gz", 3, device);
  return {lf::reshape(images, {images.shape(0), -1}),
          read_idx(stem + "-labels-idx1-ubyte.gz", 1, device)};
}

}  // namespace fashion_mnist
