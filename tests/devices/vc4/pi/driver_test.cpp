#include <cerrno>
#include <csignal>
#include <numeric>

#include <gmock/gmock.h>
#include <lanefuse/kernel.hpp>
#include <lanefuse/vc4.hpp>
#include <sys/wait.h>
#include <unistd.h>

#include "devices/vc4/open.hpp"
#include "devices/vc4/pi/fake_pi.hpp"
#include "devices/vc4/pi/firmware.hpp"
#include "harness/environment.hpp"
#include "harness/errors.hpp"
#include "harness/scratch.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::uint32_t lock_tag = 0x3000d;
constexpr std::uint32_t enable_tag = 0x30012;
constexpr std::uint32_t power_tag = 0x38030;

class Driver : public testing::Test {
 protected:
  Device open() {
    context_.emplace("vc4", vc4::device_on(vc4::pi::open_firmware(pi_)));
    return Device(*context_);
  }

  std::string history() {
    context_.reset();
    EXPECT_EQ(pi_->mappings, 0);
    return pi_->history();
  }

  void expect_absent(std::initializer_list<std::string> parts) {
    expect_error<DeviceUnavailable>([&] { open(); }, parts);
  }

  static void run_for_ever(const Device& device) {
    const Kernel spin("spin",
                      [](Ptr<int> x) { while_([&] { return x[0] == 0; }, [&] { x[1] += 1; }); });
    spin.launch(device, {.global = {1}}, Buffer<int>(device, 2));
  }

  /// In a process of its own, which has two live buffers when it comes to `ending`.
  int status_after(const std::function<void(const Device&)>& ending) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
      setpgid(0, 0);
      const Device device = open();
      const Buffer<int> a(device, 10);
      const Buffer<int> b(device, 5000);
      ending(device);
      _exit(99);
    }
    int status = 0;
    EXPECT_EQ(waitpid(child, &status, 0), child);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
  }

  std::shared_ptr<FakePi> pi_ = std::make_shared<FakePi>();
  std::optional<runtime::Context> context_;
};

TEST_F(Driver, RunsKernelsAndFreesEverything) {
  {
    const Device device = open();
    EXPECT_EQ(device.description(), "the VideoCore IV of a Raspberry Pi 3 Model B");
    EXPECT_EQ(context_->traits().memory_bytes, 16 << 20);
    EXPECT_EQ(qpu_stats(device), std::nullopt);
    const Kernel add("add", [](Int factor, Ptr<Ptr<int>> inputs, Ptr<int> out) {
      const Int i = global_id();
      out[i] = factor * inputs[0][i] + inputs[1][i];
    });
    std::vector<int> numbers(3001);
    std::iota(numbers.begin(), numbers.end(), -7);
    const Buffer<int> x(device, numbers);
    const Buffer<int> y(device, 3001);
    add.launch(device, {.global = {3001}}, 3, std::vector{x, x}, y);
    add.launch(device, {.global = {3001}}, -2, std::vector{x, y}, y);
    for (int& number : numbers) number *= 2;
    EXPECT_EQ(y.to_vector(), numbers) << pi_->fault;
  }
  EXPECT_THAT(pi_->opened, ElementsAre("/dev/vcio", "/dev/mem"));
  EXPECT_EQ(pi_->last_flags, 4);
  EXPECT_EQ(pi_->last_timeout, 10'000);
  EXPECT_EQ(history(), "EaaaaffffD");
}

TEST_F(Driver, LoadsKernelsFromTheCacheOnDisk) {
  const ScratchDirectory folder;
  const ScopedVariable cache("LANEFUSE_CACHE_DIR", folder.path());
  // The second opens while the first still has the QPUs enabled.
  for (const int hits : {0, 1}) {
    const Device device = open();
    const Buffer<int> out(device, 3);
    Kernel("ids", [](Ptr<int> x) {
      x[global_id()] = global_id();
    }).launch(device, {.global = {3}}, out);
    EXPECT_THAT(out.to_vector(), ElementsAre(0, 1, 2));
    EXPECT_EQ(stats(device).disk_cache_hits, hits);
  }
}

TEST_F(Driver, AllocatesThroughTheL2CacheOnTheFirstChip) {
  pi_->files["/proc/device-tree/compatible"] = "brcm,bcm2835";
  open();
  EXPECT_EQ(pi_->last_flags, 0xc);
}

TEST_F(Driver, TouchesNothingOnAnotherMachineOrUnderKms) {
  pi_->files["/sys/module/vc4"] = "";
  expect_absent({"KMS", "dtoverlay=vc4-kms-v3d", "config.txt"});
  pi_->files["/proc/device-tree/compatible"] = "brcm,bcm2711";
  expect_absent({"Raspberry Pi 4 or 5", "vc4-sim"});
  pi_->files.clear();
  expect_absent({"not a Raspberry Pi", "vc4-sim"});
  EXPECT_THAT(pi_->opened, ElementsAre());
}

TEST_F(Driver, SaysWhichNodeItCannotOpen) {
  pi_->errors["/dev/mem"] = EPERM;
  expect_absent({"/dev/mem", "run as root"});
  pi_->errors["/dev/vcio"] = EACCES;
  expect_absent({"/dev/vcio", "Permission denied", "run as root"});
  pi_->errors["/dev/vcio"] = ENOENT;
  expect_absent({"/dev/vcio", "No such file", "Raspberry Pi OS"});
  EXPECT_EQ(history(), "");
}

TEST_F(Driver, UndoesAnOpeningThatFails) {
  pi_->unknown_tags = {enable_tag};
  expect_absent({"refuses to enable the QPUs"});
  pi_->unknown_tags = {};
  pi_->can_map = false;
  expect_absent({"/dev/mem", "gpu_mem"});
  EXPECT_EQ(history(), "EafD");
}

TEST_F(Driver, SurvivesAllocationsThatFail) {
  {
    const Device device = open();
    const Buffer<char> large(device, 12 << 20);
    EXPECT_THROW(Buffer<char>(device, 5 << 20), OutOfMemory);
    EXPECT_THROW(Buffer<char>(device, std::int64_t{1} << 32), OutOfMemory);
    pi_->refused_tags = {lock_tag};
    EXPECT_THROW(Buffer<char>(device, 1), OutOfMemory);
    pi_->refused_tags = {};
    EXPECT_THAT(Buffer<int>(device, std::vector{4, 5}).to_vector(), ElementsAre(4, 5));
  }
  // The pool tries each allocation twice.
  EXPECT_EQ(history(), "EaaafafafffD");
}

TEST_F(Driver, StopsTheQpusAfterATimeoutBeforeItFrees) {
  const ScopedVariable timeout("LANEFUSE_VC4_TIMEOUT", "250");
  const Device device = open();
  expect_error<DeviceLost>([&] { run_for_ever(device); },
                           {"'spin'", "250 ms", "have been stopped", "vc4-sim"});
  EXPECT_THAT(pi_->fault, HasSubstr("step limit"));
  EXPECT_EQ(pi_->last_timeout, 250);
  EXPECT_THROW(device.synchronize(), DeviceLost);
  EXPECT_THROW(Buffer<int>(device, 2), DeviceLost);
  EXPECT_EQ(history(), "EaaaSfffD");
}

TEST_F(Driver, FreesNothingUnderQpusThatItCannotStop) {
  pi_->unknown_tags = {power_tag};
  const Device device = open();
  expect_error<DeviceLost>([&] { run_for_ever(device); }, {"may still be running", "reboot"});
  device.release_unused_memory();
  EXPECT_EQ(history(), "Eaaa");
}

TEST_F(Driver, FreesLiveBuffersHoweverTheProcessEnds) {
  const auto expect_freed = [&](int status, const std::function<void(const Device&)>& ending) {
    pi_ = std::make_shared<FakePi>();
    EXPECT_EQ(status_after(ending), status);
    EXPECT_EQ(history(), "EaaafffD") << status;
  };
  expect_freed(3, [](const Device&) { std::quick_exit(3); });
  expect_freed(4, [](const Device&) { _exit(4); });
  expect_freed(-SIGKILL, [](const Device&) { raise(SIGKILL); });
  // As Ctrl-C does, to the whole group of processes.
  expect_freed(-SIGTERM, [](const Device&) { kill(-getpid(), SIGTERM); });
}

TEST_F(Driver, StopsTheQpusOfAProcessThatDiesDuringALaunch) {
  pi_->kills_during_launch = true;
  EXPECT_EQ(status_after(run_for_ever), -SIGKILL);
  EXPECT_EQ(history(), "EaaaaaSfffffD");
}

TEST_F(Driver, LeavesNoChildAndHoldsNoFileOpen) {
  std::array<int, 2> ends = {};
  ASSERT_EQ(pipe(ends.data()), 0);
  const vc4::pi::Descriptor reader(ends[0]);
  open();
  close(ends[1]);
  char nothing = 0;
  EXPECT_EQ(read(reader.get(), &nothing, 1), 0);
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
}

}  // namespace
}  // namespace lanefuse::test
