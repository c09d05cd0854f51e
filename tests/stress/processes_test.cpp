#include <csignal>
#include <filesystem>
#include <random>

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/io.hpp>
#include <lanefuse/reduction.hpp>
#include <lanefuse/system.hpp>
#include <sys/resource.h>

#include "harness/devices.hpp"
#include "harness/effort.hpp"
#include "harness/errors.hpp"
#include "harness/scratch.hpp"
#include "runtime/disk_cache.hpp"
#include "stress/child.hpp"

namespace lanefuse::test {
namespace {

int files_in(const std::string& folder, std::string_view ending) {
  return std::ranges::count_if(std::filesystem::directory_iterator(folder),
                               [&](const auto& file) { return file.path().extension() == ending; });
}

/// Writes as fast as it can, so that a kill is likely to find it halfway.
[[noreturn]] void churn(const runtime::DiskCache& cache, unsigned seed) {
  std::mt19937 random(seed);
  const auto key_of = [](char letter) { return digest(std::string(1, letter)); };
  while (true) {
    const char letter = static_cast<char>('a' + random() % 4);
    if (const std::optional<std::string> entry = cache.read(key_of(letter))) {
      if (entry->size() % 4096 != 1 || entry->find_first_not_of(letter) != std::string::npos)
        _exit(1);
    }
    cache.write(key_of(letter), std::string(4096 * (random() % 16) + 1, letter));
  }
}

TEST(SharedCache, KilledWritersLeaveNoBadEntry) {
  const ScratchDirectory folder;
  const runtime::DiskCache cache(folder.path());
  std::vector<pid_t> writers(8);
  unsigned seed = 0;
  const auto restart = [&](pid_t& writer) {
    writer = start_child([&] { churn(cache, seed); });
    ++seed;
  };
  const auto stop = [](pid_t writer) {
    kill(writer, SIGKILL);
    EXPECT_EQ(status_of(writer), SIGKILL);
  };
  std::ranges::for_each(writers, restart);
  // A temporary that is left over beside those in use shows a kill in the middle of a write.
  while (files_in(folder.path(), ".tmp") < 8 + effort(10, 100) && seed < 20'000) {
    usleep(2000);
    stop(writers[seed % 8]);
    restart(writers[seed % 8]);
  }
  std::ranges::for_each(writers, stop);
  EXPECT_GE(files_in(folder.path(), ".tmp"), effort(10, 100));
  for (const char* name : {"a", "b", "c", "d"}) EXPECT_TRUE(cache.read(digest(name)));
}

class Processes : public OnEachDevice {
 protected:
  [[nodiscard]] bool has_driver() const { return GetParam() == "cuda" || GetParam() == "opencl"; }
  [[nodiscard]] bool is_rehearsal() const { return GetParam() == "cuda" && is_interpreted(); }
  /// Large enough for threads, and for a product in a library.
  [[nodiscard]] Array square() const {
    const int side = is_interpreted() ? 8 : 256;
    return asarray(std::vector(side * side, 1.0F), {side, side}, device());
  }
};

TEST_P(Processes, AForkedChildGoesOnOrIsToldWhyNot) {
  if (is_rehearsal()) GTEST_SKIP() << "it needs CUDA's own driver";
  const Array x = square();
  const float side = x.shape(0);
  ASSERT_EQ(max(matmul(x, x) + 1).item<float>(), side + 1);
  const auto in_child = [&] {
    const auto work = [&] { EXPECT_EQ(min(matmul(x, x) * x - 2).item<float>(), side - 2); };
    has_driver() ? expect_error<DeviceLost>(work, {"forked", "spawn"}) : work();
  };
  EXPECT_EQ(status_of(start_child(in_child)), 0);
  EXPECT_EQ(sum(x).item<float>(), side * side);
}

TEST_P(Processes, AFullDiskLosesNothing) {
  if (has_driver()) GTEST_SKIP() << "the disk is filled in a forked child";
  const ScratchDirectory folder;
  const Array x = arange(300, float32, device());
  const std::vector<std::string> paths = {folder.file("a.npy"), folder.file("a.csv")};
  for (const std::string& path : paths) save(path, x);
  const auto in_child = [&] {
    // To a writer, this limit looks as a full disk does.
    const rlimit limit = {200, 200};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &limit);
    const std::int64_t cached = cache_info().kernels;
    EXPECT_EQ(max(abs(x - 700) * 3 + square().size() * 0).item<float>(), 2100);
    EXPECT_EQ(cache_info().kernels, cached);
    for (const std::string& path : paths) {
      expect_error<IoError>([&] { save(path, x + 1); }, {"cannot write", path});
    }
  };
  EXPECT_EQ(status_of(start_child(in_child)), 0);
  for (const std::string& path : paths) EXPECT_EQ(max(load(path, device())).item<float>(), 299);
  EXPECT_EQ(files_in(folder.path(), ".tmp"), 0);
}

/// It is made before anything of Lanefuse's, and so is destroyed after all that is.
struct Survivor {
  Survivor() = default;
  Survivor(const Survivor&) = delete;
  Survivor& operator=(const Survivor&) = delete;
  ~Survivor() {
    if (!evaluated) return;
    try {
      fmt::print(stderr, "read {}\n", (*evaluated)[-1].item<int>());
      fmt::print(stderr, "computed {}\n", pending->item<int>());
    } catch (const Error& error) {
      fmt::print(stderr, "{}\n", error.what());
    }
  }

  std::optional<Array> evaluated;
  std::optional<Array> pending;
};
[[gnu::init_priority(101)]] Survivor survivor;

TEST_P(Processes, GlobalArraysOutliveMain) {
  if (is_rehearsal()) GTEST_SKIP() << "it needs CUDA's own driver";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leave = [&] {
    survivor.evaluated = arange(100, int32, device()) * 2;
    eval(*survivor.evaluated);
    survivor.pending = max(*survivor.evaluated ^ 1);
    std::exit(0);
  };
  std::ignore = sum(square()).item<float>();
  // NVIDIA's driver shuts itself down first.
  EXPECT_EXIT(leave(), testing::ExitedWithCode(0),
              GetParam() == "cuda" ? "the process is ending"
                                   : "read 198\n(computed 199|.*the process is ending)");
}

LANEFUSE_ON_EACH_DEVICE(Processes);

}  // namespace
}  // namespace lanefuse::test
