#include "isolation.hpp"

#include <array>
#include <cstdio>
#include <cstring>
#include <list>
#include <system_error>
#include <utility>

#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "errata.hpp"
#include "judge.hpp"

namespace piglit {

namespace {

constexpr int no_platform_status = 70;

void require(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

/// One file's run. A child that dies is followed by another, which starts at the next subtest.
class Job {
 public:
  Job(std::string path, const Isolation& isolation, std::vector<Verdict>& verdicts)
      : path_(std::move(path)),
        file_(read_test_file(path_)),
        isolation_(isolation),
        verdicts_(verdicts) {
    if (isolation.applies_errata) apply_errata(path_, file_);
    verdicts_ = blank_verdicts(path_, file_);
    start_child();
  }

  [[nodiscard]] int pipe_end() const { return pipe_end_; }
  [[nodiscard]] bool is_done() const { return pipe_end_ < 0; }

  /// Call when the pipe is ready.
  void receive() {
    std::array<char, 4096> piece;
    const ssize_t count = read(pipe_end_, piece.data(), piece.size());
    if (count <= 0) return bury_child();
    unread_.append(piece.data(), count);
    for (std::size_t end = 0; (end = unread_.find('\n')) != std::string::npos;) {
      verdicts_.at(next_++) = Verdict::from_line(unread_.substr(0, end));
      unread_.erase(0, end + 1);
    }
  }

 private:
  void start_child() {
    std::array<int, 2> ends = {};
    require(pipe(ends.data()) == 0, "pipe");
    std::fflush(nullptr);
    child_ = fork();
    require(child_ >= 0, "fork");
    if (child_ == 0) _exit(run_as_child(ends[1]));
    close(ends[1]);
    pipe_end_ = ends[0];
    unread_.clear();
  }

  [[nodiscard]] int run_as_child(int out) const {
    const auto seconds = static_cast<unsigned>(isolation_.timeout.count());
    alarm(seconds);
    std::unique_ptr<Platform> platform;
    try {
      platform = isolation_.open();
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}\n", error.what());
      return no_platform_status;
    }
    judge(*platform, path_, file_, next_, [&](const Verdict& verdict) {
      dprintf(out, "%s\n", verdict.line().c_str());
      alarm(seconds);
    });
    return 0;
  }

  void bury_child() {
    close(std::exchange(pipe_end_, -1));
    int status = 0;
    require(waitpid(child_, &status, 0) == child_, "waitpid");
    if (WIFEXITED(status) && WEXITSTATUS(status) == no_platform_status) {
      throw std::runtime_error("the device did not open");
    }
    if (next_ == verdicts_.size()) return;
    Verdict& fatal = verdicts_[next_++];
    fatal.outcome = Outcome::Fail;
    if (WIFEXITED(status)) {
      fatal.cause = fmt::format("it ended its process with status {}", WEXITSTATUS(status));
    } else if (WTERMSIG(status) == SIGALRM) {
      fatal.cause = fmt::format("it ran for over {} s", isolation_.timeout.count());
    } else {
      fatal.cause = fmt::format("it crashed: {}", strsignal(WTERMSIG(status)));
    }
    if (next_ < verdicts_.size()) start_child();
  }

  std::string path_;
  TestFile file_;
  const Isolation& isolation_;
  std::vector<Verdict>& verdicts_;
  std::size_t next_ = 0;
  pid_t child_ = 0;
  int pipe_end_ = -1;
  std::string unread_;
};

void serve(std::list<Job>& running) {
  std::vector<pollfd> pipes;
  pipes.reserve(running.size());
  for (const Job& job : running) pipes.push_back({job.pipe_end(), POLLIN, 0});
  require(poll(pipes.data(), pipes.size(), -1) >= 0 || errno == EINTR, "poll");
  auto polled = pipes.begin();
  for (Job& job : running) {
    if ((polled++)->revents != 0) job.receive();
  }
  running.remove_if([](const Job& job) { return job.is_done(); });
}

}  // namespace

std::vector<Verdict> run_isolated(std::span<const std::string> files, const Isolation& isolation) {
  std::vector<std::vector<Verdict>> by_file(files.size());
  std::list<Job> running;
  for (std::size_t i = 0; i < files.size(); ++i) {
    while (std::ssize(running) >= isolation.jobs) serve(running);
    try {
      running.emplace_back(files[i], isolation, by_file[i]);
    } catch (const std::runtime_error& error) {
      by_file[i] = {{Outcome::Fail, files[i], 0, "reading", error.what()}};
    }
  }
  while (!running.empty()) serve(running);

  std::vector<Verdict> all;
  for (const std::vector<Verdict>& some : by_file) all.insert(all.end(), some.begin(), some.end());
  return all;
}

}  // namespace piglit
