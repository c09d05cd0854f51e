// The files are put together here, byte by byte, so that libpng is not tested against itself.

#include <array>
#include <filesystem>

#include <lanefuse/lanefuse.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"
#include "harness/scratch.hpp"

namespace lanefuse::test {
namespace {

#if LANEFUSE_HAS_PNG

using namespace std::string_literals;

enum ColourType : char { Grey = 0, Rgb = 2, Palette = 3, GreyAlpha = 4, Rgba = 6 };

std::string big_endian(std::uint32_t word) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(word >> shift);
  return bytes;
}

std::string chunk(const std::string& name, const std::string& data) {
  std::uint32_t crc = ~0U;
  for (const char byte : name + data) {
    crc ^= static_cast<std::uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc % 2 == 1 ? 0xedb88320 : 0);
  }
  return big_endian(data.size()) + name + data + big_endian(~crc);
}

/// A zlib stream of one block that is not compressed.
std::string stored(const std::string& data) {
  std::uint32_t sum = 1;
  std::uint32_t sum_of_sums = 0;
  for (const char byte : data) {
    sum = (sum + static_cast<std::uint8_t>(byte)) % 65521;
    sum_of_sums = (sum_of_sums + sum) % 65521;
  }
  std::string lengths = big_endian(~data.size() << 16 | data.size());
  std::ranges::reverse(lengths);
  return "\x78\x01\x01" + lengths + data + big_endian(sum_of_sums << 16 | sum);
}

/// The pixels from (x, y) on, by these steps.
struct Pass {
  int x, y, across, down;
};

std::string scanlines(const HostArray& samples, int depth, Pass pass) {
  std::string lines;
  const std::int64_t channels = samples.rank() == 2 ? 1 : samples.shape[2];
  for (std::int64_t y = pass.y; y < samples.shape[0] && pass.x < samples.shape[1]; y += pass.down) {
    lines += '\0';
    int bits = 0;
    for (std::int64_t x = pass.x; x < samples.shape[1]; x += pass.across) {
      for (std::int64_t k = 0; k < channels * depth; ++k, ++bits) {
        const double sample = samples.elements[(y * samples.shape[1] + x) * channels + k / depth];
        const int bit = static_cast<int>(sample) >> (depth - 1 - k % depth) & 1;
        if (bits % 8 == 0) lines += '\0';
        lines.back() = static_cast<char>(lines.back() | bit << (7 - bits % 8));
      }
    }
  }
  return lines;
}

struct Format {
  ColourType colour = Grey;
  char depth = 8;
  bool interlaced = false;
  /// Chunks before the pixels.
  std::string extra = {};
};

std::string file_of(const Shape& shape, const Format& format, const std::string& lines) {
  const std::string header = big_endian(shape[1]) + big_endian(shape[0]) + format.depth +
                             static_cast<char>(format.colour) + "\0\0"s +
                             static_cast<char>(format.interlaced);
  return "\x89PNG\r\n\x1a\n" + chunk("IHDR", header) + format.extra + chunk("IDAT", stored(lines)) +
         chunk("IEND", "");
}

std::string file_of(const HostArray& samples, const Format& format = {}) {
  const std::vector<Pass> adam7 = {{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4},
                                   {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}};
  std::string lines;
  for (const Pass pass : format.interlaced ? adam7 : std::vector<Pass>{{0, 0, 1, 1}}) {
    lines += scanlines(samples, format.depth, pass);
  }
  return file_of(samples.shape, format, lines);
}

class Png : public OnEachDevice {
 protected:
  Array load_bytes(const std::string& bytes) {
    write_file(path_, bytes);
    return load(path_, device());
  }

  void expect_refused(const std::string& bytes, const std::string& why) {
    expect_error<IoError>([&] { load_bytes(bytes); }, {path_, why});
  }

  ScratchDirectory scratch_;
  std::string path_ = scratch_.file("image.PNG");
};
LANEFUSE_ON_EACH_DEVICE(Png);

TEST_P(Png, LoadsEachLayoutOf8And16BitsWithItsSamplesUnchanged) {
  const std::string gamma = chunk("gAMA", big_endian(100000));
  for (const auto& [colour, shape] : std::vector<std::pair<ColourType, Shape>>{
           {Grey, {9, 11}}, {GreyAlpha, {1, 1, 2}}, {Rgb, {10, 3, 3}}, {Rgba, {2, 13, 4}}}) {
    for (const char depth : {8, 16}) {
      for (const bool interlaced : {false, true}) {
        const HostArray samples = HostArray::whole_numbers(shape, 0, (1 << depth) - 1);
        const Array image = load_bytes(file_of(samples, {colour, depth, interlaced, gamma}));
        EXPECT_EQ(image.dtype(), depth == 8 ? uint8 : uint16);
        EXPECT_TRUE(matches(image, samples));
      }
    }
  }
}

TEST_P(Png, GreyOfFewBitsIsScaledToBytes) {
  for (const char depth : {1, 2, 4}) {
    const int white = (1 << depth) - 1;
    const HostArray samples = HostArray::whole_numbers({9, 11}, 0, white);
    EXPECT_TRUE(matches(load_bytes(file_of(samples, {Grey, depth, depth != 2})),
                        HostArray::tabulate(samples.shape, [&](const Position& p) {
                          return samples.at(p) * 255 / white;
                        })));
  }
}

TEST_P(Png, PalettesAndTransparencyBecomeChannels) {
  const HostArray samples{{1, 3}, {2, 0, 1}};
  const std::string palette = chunk("PLTE", "\1\2\3\4\5\6\7\10\11");
  for (const char depth : {2, 8}) {
    EXPECT_TRUE(holds(load_bytes(file_of(samples, {Palette, depth, false, palette})), {1, 3, 3},
                      {7, 8, 9, 1, 2, 3, 4, 5, 6}));
  }
  EXPECT_TRUE(holds(load_bytes(file_of(samples, {Palette, 4, true, palette + chunk("tRNS", "d")})),
                    {1, 3, 4}, {7, 8, 9, 255, 1, 2, 3, 100, 4, 5, 6, 255}));
  EXPECT_TRUE(holds(load_bytes(file_of(samples, {Grey, 16, false, chunk("tRNS", "\0\2"s)})),
                    {1, 3, 2}, {2, 0, 0, 65535, 1, 65535}));
}

TEST_P(Png, SavedImagesComeBack) {
  for (const DType type : {uint8, uint16}) {
    for (const Shape& shape : {Shape{5, 7}, Shape{1, 1, 2}, Shape{4, 3, 3}, Shape{2, 9, 4}}) {
      const HostArray samples = HostArray::whole_numbers(shape, 0, type == uint8 ? 255 : 65535);
      save(path_, samples.upload(type, device()));
      EXPECT_EQ(load(path_, device()).dtype(), type);
      EXPECT_TRUE(matches(load(path_, device()), samples));
    }
  }
  const Array columns = asarray<std::uint8_t>({1, 2, 3, 4, 5, 6}, {2, 3}, device()).T();
  save(path_, expand_dims(columns, 2));
  EXPECT_TRUE(holds(load(path_, device()), {3, 2}, {1, 4, 2, 5, 3, 6}));
  const Array part = load(path_, {.device = device(), .dtype = float32, .rows = {1, 3}});
  EXPECT_EQ(part.dtype(), float32);
  EXPECT_TRUE(holds(part, {2, 2}, {2, 5, 3, 6}));
}

TEST_P(Png, ABlankImageBeyondLibpngsUsualWidthIsNotAbsurd) {
  const std::vector<std::uint8_t> blank(8'000'000);
  save(path_, asarray(blank, {4, 2'000'000}, device()));
  EXPECT_GT(blank.size() / std::filesystem::file_size(path_), 1000);
  EXPECT_EQ(load(path_, device()).shape(), (Shape{4, 2'000'000}));
}

TEST_P(Png, DamageIsNamed) {
  const std::string good = file_of(HostArray::whole_numbers({3, 4}, 0, 255));
  expect_refused("", "empty");
  expect_refused("\xff\xd8\xff\xe0 a JPEG image", "a JPEG image");
  expect_refused("GIF89a", "not a PNG");
  for (std::size_t length = 4; length < good.size(); ++length) {
    expect_refused(good.substr(0, length), "cut short");
  }
  for (std::size_t at = 4; at < good.size(); ++at) {
    std::string changed = good;
    changed[at] ^= 4;
    expect_refused(changed, "damaged");
  }
  std::string transparency = chunk("tRNS", "\0\2"s);
  transparency.back() ^= 1;
  expect_refused(file_of({1, 1}, {Grey, 8, false, transparency}, "\0a"s), "tRNS: CRC error");
  expect_refused(file_of({3, 4}, {}, "\0abcd"s), "damaged");
  expect_refused(file_of({0, 4}, {}, ""), "damaged");
  expect_refused(file_of({1, 1}, {Palette}, "\0\0"s), "damaged");
}

TEST_P(Png, AnAbsurdSizeTakesNoMemory) {
  reset_peak_bytes(device());
  const std::int64_t before = stats(device()).peak_bytes;
  expect_refused(file_of({30000, 20000}, {}, "\0a"s), "cannot hold 20000 x 30000 pixels");
  expect_refused(file_of({0x7fffffff, 0x7fffffff}, {Rgba, 16}, "\0a"s), "damaged");
  expect_refused(file_of({1, 0xffffffff}, {}, "\0a"s), "damaged");
  EXPECT_EQ(stats(device()).peak_bytes, before);
}

TEST_P(Png, ARefusedSaveLeavesTheOldFile) {
  write_file(path_, "old");
  expect_error<TypeError>([&] { save(path_, zeros({2, 2}, device())); }, {"float32", "astype"});
  for (const Shape& shape : {Shape{4}, Shape{2, 2, 5}, Shape{0, 2}, Shape{1, 2, 2, 3},
                             Shape{1, std::int64_t{1} << 31}}) {
    expect_error<ShapeError>([&] { save(path_, zeros(shape, uint8, device())); },
                             {to_string(shape), "png_test.cpp"});
  }
  EXPECT_EQ(read_file(path_), "old");
}

#else

TEST(Png, ABuildWithoutLibpngSaysSo) {
  expect_error<IoError>([] { load("image.png"); }, {"image.png", "libpng-dev"});
  expect_error<IoError>([] { save("image.png", zeros({1, 1}, uint8)); }, {"libpng-dev"});
}

#endif

}  // namespace
}  // namespace lanefuse::test
