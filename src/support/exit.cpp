#include "support/exit.hpp"

#include <atomic>
#include <cstdlib>

#include "support/fail.hpp"

namespace lanefuse {

namespace {

std::atomic<bool> is_ending = false;

}  // namespace

void require_process_alive(std::string_view who, std::string_view action) {
  if (!is_ending) return;
  fail<DeviceLost>("{} cannot {}, since the process is ending; do that before main returns", who,
                   action);
}

ForeignCompiler::ForeignCompiler(std::string_view who) {
  require_process_alive(who, "compile a kernel");
}

ForeignCompiler::~ForeignCompiler() { watch_for_exit(); }

/// Each call registers afresh, so as to come before whatever was made since the last.
void watch_for_exit() noexcept {
  std::atexit([] { is_ending = true; });
}

}  // namespace lanefuse
