// What all the formats share: the system's refusals, interruption, gzip and mistaken names.

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

#include <lanefuse/creation.hpp>
#include <lanefuse/io.hpp>
#include <lanefuse/program.hpp>
#include <sys/resource.h>
#include <unistd.h>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"
#include "harness/scratch.hpp"
#include "support/interruption.hpp"

namespace lanefuse::test {
namespace {

namespace fs = std::filesystem;

template <class Action>
std::error_code code_of(const Action& action) {
  try {
    action();
  } catch (const IoError& error) {
    return error.code;
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

class Files : public testing::Test {
 protected:
  /// A name for each format that this build has.
  [[nodiscard]] std::vector<std::string> paths(const std::string& stem) const {
    std::vector<std::string> endings = {".npy", ".csv", ".mtx"};
    if (LANEFUSE_HAS_PNG) endings.emplace_back(".png");
    if (LANEFUSE_HAS_ZLIB) endings.insert(endings.end(), {".npz", ".tsv.gz", ".MTX.GZ"});
    for (std::string& ending : endings) ending = scratch_.file(ending.insert(0, stem));
    return endings;
  }

  void write(const std::string& path) const {
    path.ends_with(".npz") ? save_npz(path, {{"x", x_}}) : save(path, x_);
  }
  Array read(const std::string& path) const {
    return path.ends_with(".npz") ? load_npz(path, host_).at("x") : load(path, host_);
  }
  [[nodiscard]] std::size_t file_count() const {
    return std::distance(fs::directory_iterator(scratch_.path()), {});
  }

  ScratchDirectory scratch_;
  Device host_ = device("check");
  HostArray values_ = HostArray::whole_numbers({30, 20}, 0, 255);
  Array x_ = values_.upload(uint8, host_);
};

TEST_F(Files, ErrorsCarryTheSystemsCode) {
  for (const std::string& path : paths("absent/x")) {
    EXPECT_EQ(code_of([&] { read(path); }), std::errc::no_such_file_or_directory) << path;
    EXPECT_EQ(code_of([&] { write(path); }), std::errc::no_such_file_or_directory) << path;
    EXPECT_EQ(code_of([&] { column_names(path); }), std::errc::no_such_file_or_directory) << path;
    EXPECT_EQ(code_of([&] { Program::load(path); }), std::errc::no_such_file_or_directory) << path;
  }
  for (const std::string& path : paths("folder")) {
    fs::create_directory(path);
    EXPECT_EQ(code_of([&] { read(path); }), std::errc::is_a_directory) << path;
    EXPECT_EQ(code_of([&] { write(path); }), std::errc::is_a_directory) << path;
  }
  for (const std::string& path : paths("empty")) {
    write_file(path, "");
    EXPECT_FALSE(code_of([&] { read(path); })) << path;
  }
}

TEST_F(Files, AProtectedFileIsNotReplaced) {
  if (geteuid() == 0) GTEST_SKIP() << "nothing is protected from root";
  for (const std::string& path : paths("x")) {
    write_file(path, "old");
    fs::permissions(path, fs::perms::none);
    EXPECT_EQ(code_of([&] { read(path); }), std::errc::permission_denied) << path;
    EXPECT_EQ(code_of([&] { write(path); }), std::errc::permission_denied) << path;
  }
}

TEST_F(Files, ASaveWithoutRoomLeavesTheOldFile) {
  for (const std::string& path : paths("x")) {
    write_file(path, "old");
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit tight = {100, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &tight);
    const std::error_code code = code_of([&] { write(path); });
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);
    EXPECT_EQ(code, std::errc::file_too_large) << path;
    EXPECT_EQ(read_file(path), "old");
  }
  EXPECT_EQ(file_count(), paths("x").size());
}

TEST_F(Files, AnInterruptionStopsLoadsAndLeavesNothingOfSaves) {
  for (const std::string& path : paths("old")) write(path);
  const ScopedInterruption scope([] { return true; });
  while (!interruption_requested()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  for (const std::string& path : paths("old")) EXPECT_THROW(read(path), Interrupted) << path;
  for (const std::string& path : paths("new")) EXPECT_THROW(write(path), Interrupted) << path;
  EXPECT_EQ(file_count(), paths("old").size());
}

TEST_F(Files, AMisnamedFileLoadsRightOrIsNamedForWhatItIs) {
  const std::string text_or_image = "it is (a|an|not a|compressed by) |must begin with a header";
  for (const std::string& real : paths("real")) {
    write(real);
    for (const std::string& other : paths("other")) {
      SCOPED_TRACE(testing::Message() << real << " as " << other);
      fs::copy_file(real, other, fs::copy_options::overwrite_existing);
      try {
        EXPECT_TRUE(matches(read(other), values_));
      } catch (const IoError& error) {
        EXPECT_NE(real.substr(real.rfind("real") + 4), other.substr(other.rfind("other") + 5));
        EXPECT_THAT(error.what(), testing::ContainsRegex(text_or_image));
      }
    }
  }
}

TEST_F(Files, GzipStreamsJoinAndAreChecked) {
  if (!LANEFUSE_HAS_ZLIB) GTEST_SKIP() << "this build has no zlib";
  const std::string path = scratch_.file("x.csv.gz");
  const std::string command = R"((echo a,b | gzip; seq 60000 | sed 's/$/,7/' | gzip) > )" + path;
  ASSERT_EQ(std::system(command.c_str()), 0);
  EXPECT_TRUE(holds(load(path, {.device = host_, .rows = {-1, {}}}), {1, 2}, {60000, 7}));
  std::string packed = read_file(path);
  write_file(path, packed.substr(0, packed.size() - 1));
  expect_error<IoError>([&] { read(path); }, {"x.csv.gz", "cut short"});
  packed[packed.size() / 2] ^= 1;
  write_file(path, packed);
  expect_error<IoError>([&] { read(path); }, {"damaged"});
}

class RealFiles : public OnEachDevice {
 protected:
  ScratchDirectory scratch_;
};

TEST_P(RealFiles, LoadOnDevicesWithoutFloat64) {
  const std::string matrix = scratch_.file("x.mtx");
  for (const std::string text :
       {"coordinate real general\n1 2 1\n1 2 2.5\n", "array real general\n1 2\n0\n2.5\n"}) {
    write_file(matrix, "%%MatrixMarket matrix " + text);
    EXPECT_EQ(load(matrix, device()).dtype(), widest_float(device()));
    EXPECT_TRUE(holds(load(matrix, device()), {1, 2}, {0, 2.5}));
    EXPECT_TRUE(holds(load(matrix, {.device = device(), .dtype = int32}), {1, 2}, {0, 2}));
  }
  const std::string doubles = scratch_.file("x.npy");
  const HostArray host = HostArray::whole_numbers({140001}, -1000, 1000);
  save(doubles, host.upload(float64, lanefuse::device("check")));
  EXPECT_TRUE(matches(load(doubles, {.device = device(), .dtype = float32}), host));
}

LANEFUSE_ON_EACH_DEVICE(RealFiles);

}  // namespace
}  // namespace lanefuse::test
