#include "devices/vc4/pi/janitor.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <limits>
#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/fail.hpp"

namespace lanefuse::vc4::pi {

struct Janitor::Ledger {
  /// A handle has a page at least, so this is 256 MiB of the smallest.
  static constexpr std::size_t capacity = 1 << 16;

  std::atomic<bool> is_watched;
  std::atomic<bool> is_clean;
  std::atomic<bool> qpus_may_be_running;
  /// A 0 is a free place.
  std::array<std::atomic<Mailbox::Handle>, capacity> handles;
};

namespace {

void close_between(int first, int last, int open_max) {
  if (first > last) return;
#ifdef SYS_close_range
  if (syscall(SYS_close_range, first, last, 0) == 0) return;
#endif
  for (int descriptor = first; descriptor <= std::min(last, open_max); ++descriptor)
    close(descriptor);
}

/// Whoever reads this process's output, or waits for its locks, must not wait for the janitor.
void close_all_but(int one, int other, int open_max) {
  const auto [low, high] = std::minmax(one, other);
  close_between(0, low - 1, open_max);
  close_between(low + 1, high - 1, open_max);
  close_between(high + 1, std::numeric_limits<int>::max(), open_max);
}

}  // namespace

void Janitor::Unmap::operator()(Ledger* ledger) const { munmap(ledger, sizeof *ledger); }

Janitor::Janitor(const Mailbox& mailbox) : mailbox_(mailbox) {
  if (!mailbox.enable_qpus()) {
    fail<DeviceUnavailable>(
        "the firmware refuses to enable the QPUs; check that config.txt has no "
        "dtoverlay=vc4-kms-v3d, and a gpu_mem of 64 or more");
  }
  const auto require = [&](bool has_worked) {
    if (has_worked) return;
    const std::string reason = std::generic_category().message(errno);
    mailbox.disable_qpus();
    fail<DeviceUnavailable>("cannot start the process that frees the GPU's memory: {}", reason);
  };
  void* shared =
      mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(shared != MAP_FAILED);
  ledger_.reset(new (shared) Ledger());

  std::array<int, 2> ends = {};
  require(pipe2(ends.data(), O_CLOEXEC) == 0);
  const Descriptor far_end(ends[0]);
  lifeline_.reset(ends[1]);
  const auto open_max = static_cast<int>(sysconf(_SC_OPEN_MAX));

  // It is a grandchild in a session of its own, so that neither `wait` nor Ctrl-C finds it.
  const pid_t child = fork();
  require(child >= 0);
  if (child == 0) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, nullptr);
    setsid();
    close_all_but(far_end.get(), mailbox.descriptor(), open_max);
    const pid_t grandchild = fork();
    if (grandchild == 0) watch(far_end.get());
    ledger_->is_watched = grandchild > 0;
    _exit(0);
  }
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
  errno = EAGAIN;
  require(ledger_->is_watched);
}

Janitor::~Janitor() { clean_up(); }

void Janitor::watch(int lifeline) const noexcept {
  prctl(PR_SET_NAME, "lanefuse-vc4");
  char nothing = 0;
  while (read(lifeline, &nothing, 1) < 0 && errno == EINTR) continue;
  clean_up();
  _exit(0);
}

void Janitor::clean_up() const noexcept {
  if (ledger_->is_clean) return;
  if (!ledger_->qpus_may_be_running || mailbox_.stop_qpus()) {
    ledger_->qpus_may_be_running = false;
    for (std::atomic<Mailbox::Handle>& place : ledger_->handles) {
      if (place != 0) mailbox_.unlock_and_free(place.exchange(0));
    }
    mailbox_.disable_qpus();
  }
  ledger_->is_clean = true;
}

bool Janitor::adopt(Mailbox::Handle handle) noexcept {
  auto* const place =
      std::find(ledger_->handles.begin(), ledger_->handles.end(), Mailbox::Handle{0});
  if (place == ledger_->handles.end()) {
    mailbox_.unlock_and_free(handle);
    return false;
  }
  *place = handle;
  return true;
}

void Janitor::free(Mailbox::Handle handle) noexcept {
  auto* const place = std::find(ledger_->handles.begin(), ledger_->handles.end(), handle);
  if (place == ledger_->handles.end() || ledger_->qpus_may_be_running) return;
  // A leak is better than freeing a handle that has since gone to another process.
  *place = 0;
  mailbox_.unlock_and_free(handle);
}

void Janitor::set_qpus_running(bool may_be_running) noexcept {
  ledger_->qpus_may_be_running = may_be_running;
}

}  // namespace lanefuse::vc4::pi
