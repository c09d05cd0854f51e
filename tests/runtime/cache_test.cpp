#include <filesystem>
#include <latch>
#include <thread>

#include <gmock/gmock.h>
#include <lanefuse/error.hpp>

#include "devices/check/open.hpp"
#include "harness/forwarding_device.hpp"
#include "harness/launch.hpp"
#include "harness/scratch.hpp"
#include "runtime/kernel_cache.hpp"

namespace lanefuse::test {
namespace {

namespace fs = std::filesystem;
using runtime::DiskCache;
using runtime::KernelCache;

/// Has binaries, and counts them.
class CompilingDevice final : public ForwardingDevice {
 public:
  CompilingDevice() : ForwardingDevice(check::open_check()) {}

  [[nodiscard]] std::string target() const override { return processor; }

  std::string compile(const ir::Function& kernel,
                      const backend::CompileOptions& /*options*/) override {
    ++compilations;
    while_compiling();
    return format + kernel.name;
  }

  std::shared_ptr<const backend::Executable> load(const ir::Function& kernel,
                                                  const std::string& binary) override {
    if (!binary.starts_with(format)) throw Error("an unknown format");
    EXPECT_EQ(binary, format + kernel.name);
    return ForwardingDevice::load(kernel, binary);
  }

  std::string processor = "mark 1";
  std::string format = "binary\n";
  std::atomic<int> compilations = 0;
  std::function<void()> while_compiling = [] {};
};

ir::Function kernel_named(const std::string& name, std::uint32_t line = 1) {
  ir::Function kernel = record_kernel([&] { lang::builder().set_location({"file.cpp", line}); });
  kernel.name = name;
  return kernel;
}

std::vector<std::string> files_in(const std::string& directory) {
  std::vector<std::string> paths;
  for (const fs::directory_entry& file : fs::directory_iterator(directory))
    paths.push_back(file.path());
  return paths;
}

class Cache : public testing::Test {
 protected:
  /// Whether a new process would have to compile the kernel.
  bool compiles(const ir::Function& kernel, const backend::CompileOptions& options = {}) {
    const int before = device.compilations;
    EXPECT_NE(KernelCache("test", device, DiskCache(directory)).find_or_compile(kernel, options),
              nullptr);
    return device.compilations > before;
  }

  const ScratchDirectory scratch;
  std::string directory = scratch.file("not/yet/made");
  CompilingDevice device;
  const ir::Function a = kernel_named("a");
  const ir::Function b = kernel_named("b");
};

TEST_F(Cache, IsKeyedByIrOptionsAndTargetButNotByLine) {
  EXPECT_TRUE(compiles(a));
  EXPECT_FALSE(compiles(a));
  EXPECT_FALSE(compiles(kernel_named("a", 2)));
  EXPECT_TRUE(compiles(b));
  EXPECT_TRUE(compiles(a, {.fast_math = true}));
  EXPECT_TRUE(compiles(a, {.disabled_passes = {"fold"}}));
  device.processor = "mark 2";
  EXPECT_TRUE(compiles(a));
}

TEST_F(Cache, CountsHitsAndForgetsTheLongestUnused) {
  KernelCache cache("test", device, DiskCache(directory), 2);
  for (const char* name : {"a", "b", "a", "c", "a", "b"})
    cache.find_or_compile(kernel_named(name), {});
  Stats counts;
  cache.report(counts);
  EXPECT_EQ(counts.compilations, 3);
  EXPECT_EQ(counts.cache_hits, 3);
  EXPECT_EQ(counts.disk_cache_hits, 1);
}

TEST_F(Cache, ReplacesADamagedEntry) {
  compiles(b);
  const std::string other = read_file(files_in(directory).at(0));
  fs::remove_all(directory);
  compiles(a);
  const std::string path = files_in(directory).at(0);
  const std::string good = read_file(path);
  const std::string cut = good.substr(0, good.size() - 1);
  for (const std::string& damaged :
       {std::string(), cut, cut + "x", good + "x", "x" + good, other}) {
    write_file(path, damaged);
    EXPECT_TRUE(compiles(a));
    EXPECT_FALSE(compiles(a));
  }
  device.format = "a format that the driver has moved on to";
  EXPECT_TRUE(compiles(a));
}

TEST_F(Cache, DoesWithoutAFolderThatCannotBeWritten) {
  write_file(scratch.file("plain"), "");
  // Permissions would not stop root, but these stop everyone.
  for (const std::string& unusable :
       {scratch.file("plain/cache"), std::string("/proc/self"), std::string()}) {
    directory = unusable;
    EXPECT_TRUE(compiles(a));
    EXPECT_TRUE(compiles(a));
  }
}

TEST_F(Cache, StillServesFromAReadOnlyFolder) {
  compiles(a);
  fs::permissions(directory, fs::perms::owner_write, fs::perm_options::remove);
  EXPECT_FALSE(compiles(a));
  EXPECT_TRUE(compiles(b));
  fs::permissions(directory, fs::perms::owner_all);
}

TEST_F(Cache, StaysNearItsBoundOnDisk) {
  constexpr int entries_that_fit = 128;
  const DiskCache disk(directory, entries_that_fit * 4096);
  for (int k = 0; k < 500; ++k) disk.write(digest(std::to_string(k)), "binary");
  EXPECT_LE(files_in(directory).size(), entries_that_fit * 3 / 2);
  EXPECT_EQ(disk.read(digest("499")), "binary");
}

TEST_F(Cache, EvictsOnlyWhatIsOldAndItsOwn) {
  for (const char* key : {"read lately", "unused", "also read"})
    DiskCache(directory).write(digest(key), "x");
  const std::string stale = directory + "/" + digest("t").hex() + ".kernel.1-0.tmp";
  const std::string fresh = directory + "/" + digest("t").hex() + ".kernel.2-0.tmp";
  const std::string foreign = directory + "/notes.kernel";
  write_file(stale, "");
  write_file(foreign, "mine");
  for (const std::string& path : files_in(directory)) {
    fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(2));
  }
  write_file(fresh, "");
  const DiskCache disk(directory, 2 * 4096);
  EXPECT_TRUE(disk.read(digest("read lately")) && disk.read(digest("also read")));
  disk.evict();
  EXPECT_TRUE(disk.read(digest("read lately")) && disk.read(digest("also read")));
  EXPECT_FALSE(disk.read(digest("unused")));
  EXPECT_FALSE(fs::exists(stale));
  EXPECT_TRUE(fs::exists(fresh) && fs::exists(foreign));
}

TEST_F(Cache, CompilesEachKernelOnceAndDifferentOnesTogether) {
  KernelCache cache("test", device, DiskCache(""));
  std::latch both_compiling(2);
  device.while_compiling = [&] { both_compiling.arrive_and_wait(); };
  std::vector<std::jthread> threads;
  for (const ir::Function* kernel : {&a, &a, &b, &b}) {
    threads.emplace_back([&cache, kernel] { cache.find_or_compile(*kernel, {}); });
  }
  threads.clear();
  EXPECT_EQ(device.compilations, 2);
}

TEST_F(Cache, DoesNotRememberAFailure) {
  KernelCache cache("test", device, DiskCache(directory));
  device.while_compiling = [] { throw CompileError("not this time"); };
  EXPECT_THROW(cache.find_or_compile(a, {}), CompileError);
  device.while_compiling = [] {};
  EXPECT_NE(cache.find_or_compile(a, {}), nullptr);
}

}  // namespace
}  // namespace lanefuse::test
