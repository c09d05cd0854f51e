#pragma once

#include <cstdio>
#include <exception>

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

namespace lanefuse::test {

/// Runs `work` in a forked process, which fails if an expectation does, or if it hangs.
template <class Work>
pid_t start_child(const Work& work) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child != 0) return child;
  alarm(120);
  try {
    work();
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
  _exit(testing::Test::HasFailure() ? 1 : 0);
}

/// As `waitpid` gives it: 0 for success.
inline int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace lanefuse::test
