#include "supervisor.hpp"

#include <atomic>
#include <csignal>
#include <cstdio>
#include <memory>
#include <system_error>

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "messages.hpp"

namespace command {

namespace {

std::atomic<pid_t> child = 0;

void require(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), "cannot start a process");
}

void forward_requests_to_stop(bool on) {
  const auto forward = [](int number) { kill(child, number); };
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, on ? +forward : SIG_DFL) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

}  // namespace

Ending supervise(const std::function<void(volatile bool&)>& work) {
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(page != MAP_FAILED);
  const std::shared_ptr<bool> has_launched(static_cast<bool*>(page),
                                           [](bool* at) { munmap(at, 1); });

  // A caller that ignores its children would have this one's status thrown away.
  std::signal(SIGCHLD, SIG_DFL);
  std::fflush(nullptr);
  child = fork();
  require(child >= 0);
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const Status status = reporting_errors([&] {
      work(*has_launched);
      return Success;
    });
    std::fflush(nullptr);
    _exit(status);
  }

  forward_requests_to_stop(true);
  int status = 0;
  while (waitpid(child, &status, 0) < 0) require(errno == EINTR);
  forward_requests_to_stop(false);
  if (WIFSIGNALED(status)) return {Failure, WTERMSIG(status), *has_launched};
  return {static_cast<Status>(WEXITSTATUS(status)), 0, *has_launched};
}

}  // namespace command
