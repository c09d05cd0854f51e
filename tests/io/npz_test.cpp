#include <random>

#include <fmt/core.h>
#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/io.hpp>

#include "harness/devices.hpp"
#include "harness/effort.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"
#include "harness/scratch.hpp"

namespace lanefuse::test {
namespace {

#if LANEFUSE_HAS_ZLIB

/// Written by NumPy, with npz_samples.py.
std::string sample(const std::string& name) { return LANEFUSE_SOURCE_DIR "/tests/io/" + name; }

NamedArrays load_numbers(const std::string& path, const Device& device) {
  return load_npz(path, {.device = device, .names = {"arr_0", "weight", "größe"}});
}

void expect_sample_numbers(const NamedArrays& arrays) {
  ASSERT_EQ(arrays.size(), 3);
  EXPECT_EQ(arrays.at("arr_0").dtype(), float16);
  EXPECT_TRUE(holds(arrays.at("arr_0"), {}, {2.5}));
  EXPECT_TRUE(holds(arrays.at("weight"), {2, 3}, {0, 1, 2, 3, 4, 5}));
  EXPECT_TRUE(holds(arrays.at("größe"), {2}, {1, 0}));
}

using NpzOnDevice = OnEachDevice;

TEST_P(NpzOnDevice, ArraysComeBack) {
  const ScratchDirectory scratch;
  const std::string path = scratch.file("model.npz");
  const HostArray large = HostArray::whole_numbers({1100, 1000}, -100, 100);
  const Array counts = asarray<std::int16_t>({1, 2, 3, -1}, {2, 2}, device());
  const NamedArrays saved = {{"layer/0.weight", large.upload(float32, device())},
                             {"pending", counts.T() + 1},
                             {"", zeros({0, 3}, uint8, lanefuse::device("check"))}};
  std::uintmax_t stored_bytes = 0;
  for (const bool compressed : {false, true}) {
    save_npz(path, saved, {.compressed = compressed});
    if (!compressed) stored_bytes = std::filesystem::file_size(path);
    const NamedArrays loaded = load_npz(path, device());
    ASSERT_EQ(loaded.size(), 3);
    EXPECT_EQ(loaded.at("layer/0.weight").to_vector<double>(), large.elements);
    EXPECT_TRUE(holds(loaded.at("pending"), {2, 2}, {2, 4, 3, 0}));
    EXPECT_EQ(loaded.at("pending").dtype(), int16);
    EXPECT_TRUE(holds(loaded.at(""), {0, 3}, {}));
    EXPECT_EQ(loaded.at("").device(), device());
  }
  EXPECT_LT(std::filesystem::file_size(path), stored_bytes / 2);
}

LANEFUSE_ON_EACH_DEVICE(NpzOnDevice);

class Npz : public testing::Test {
 protected:
  void expect_refusal(const std::string& bytes, const std::string& cause) {
    write_file(path_, bytes);
    expect_error<IoError>([&] { load_numbers(path_, device_); }, {"model.npz", cause});
  }

  /// NumPy's two kinds, and our own two.
  std::vector<std::string> archives() {
    std::vector<std::string> all = {read_file(sample("stored.npz")),
                                    read_file(sample("deflated.npz"))};
    for (const bool compressed : {false, true}) {
      save_npz(path_, load_numbers(sample("stored.npz"), device_), {.compressed = compressed});
      all.push_back(read_file(path_));
    }
    return all;
  }

  Device device_ = device("check");
  ScratchDirectory scratch_;
  std::string path_ = scratch_.file("model.npz");
};

TEST_F(Npz, LoadsWhatNumPyWrote) {
  for (const char* name : {"stored.npz", "deflated.npz"}) {
    expect_sample_numbers(load_numbers(sample(name), device_));
    expect_error<IoError>([&] { load_npz(sample(name), device_); }, {name, "'labels'", "'<U3'"});
    expect_error<IoError>([&] { load_npz(sample(name), {.names = {"bias"}}); },
                          {"no array is named 'bias'", "'weight'"});
  }
}

TEST_F(Npz, NumPyLoadsWhatIsSaved) {
  const auto python = [](const std::string& program) {
    return std::system(fmt::format("/usr/bin/python3 -c \"import numpy; {}\"", program).c_str());
  };
  if (python("") != 0) GTEST_SKIP() << "needs NumPy";
  for (const bool compressed : {false, true}) {
    save_npz(path_, load_numbers(sample("stored.npz"), device_), {.compressed = compressed});
    EXPECT_EQ(python(fmt::format("ours, theirs = numpy.load('{}'), numpy.load('{}'); "
                                 "assert set(theirs) - set(ours) == {{'labels'}}; "
                                 "assert all(numpy.array_equal(ours[k], theirs[k]) for k in ours)",
                                 path_, sample("stored.npz"))),
              0);
  }
  save_npz(path_, {});
  EXPECT_EQ(python(fmt::format("assert numpy.load('{}').files == []", path_)), 0);
}

TEST_F(Npz, AnArchiveMayBeEmpty) {
  save_npz(path_, {});
  EXPECT_TRUE(load_npz(path_, device_).empty());
}

TEST_F(Npz, BadFilesAreRefusedWithTheCause) {
  const std::string good = read_file(sample("stored.npz"));
  const auto with = [&](std::size_t at, const std::string& bytes) {
    return std::string(good).replace(at, bytes.size(), bytes);
  };
  const std::size_t weight_entry = good.rfind("weight.npy") - 46;
  expect_refusal("", "empty");
  expect_refusal("1,2,3\n", "not a .npz file");
  expect_refusal("\x93NUMPY\1", "read it with load");
  expect_refusal(good.substr(0, good.size() / 2), "cut short");
  expect_refusal(with(good.find("\x40\xa0"), "A"), "array 'weight': it is damaged: its CRC");
  expect_refusal(with(weight_entry + 8, "\1"), "encrypted");
  expect_refusal(with(weight_entry + 10, "\14"), "method 12");
  expect_refusal(with(weight_entry + 27, "\x7f"), "cannot unpack");
  expect_refusal(with(weight_entry + 46, "h"), "does not match the directory");
  expect_error<IoError>([&] { load(sample("stored.npz"), device_); }, {"load_npz"});
}

TEST_F(Npz, DamageIsRefusedOrHarmless) {
  std::mt19937 random(7);
  for (const std::string& good : archives()) {
    for (std::size_t size = 1; size < good.size(); size += effort(7, 1)) {
      expect_refusal(good.substr(0, size), "it is");
    }
    int refusals = 0;
    const int trials = effort(300, 10'000);
    for (int trial = 0; trial < trials; ++trial) {
      std::string damaged = good;
      damaged[random() % good.size()] ^= static_cast<char>(1 + random() % 255);
      write_file(path_, damaged);
      try {
        expect_sample_numbers(load_numbers(path_, device_));
      } catch (const IoError&) {
        ++refusals;
      }
    }
    EXPECT_GT(refusals, trials / 3);
  }
}

TEST_F(Npz, AFailedSaveChangesNothing) {
  write_file(path_, "precious");
  const Array one = ones({}, float32, device_);
  EXPECT_THROW(save_npz(path_, {{"a", one}, {"b", zeros({1 << 25, 1 << 25}, float32, device_)}}),
               OutOfMemory);
  for (const std::string& name :
       {std::string("a\0b", 3), std::string("gr\xf6\xdf"), std::string(70'000, 'n')}) {
    expect_error<InvalidArgument>([&] { save_npz(path_, {{name, one}}); }, {"save_npz", "name"});
  }
  expect_error<InvalidArgument>([&] { save(path_, one); }, {"save_npz"});
  EXPECT_EQ(read_file(path_), "precious");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch_.path()), {}), 1);
}

#else

TEST(Npz, IsRefusedWithoutZlib) {
  expect_error<IoError>([] { load_npz("model.npz"); }, {"model.npz", "zlib"});
}

#endif

}  // namespace
}  // namespace lanefuse::test
