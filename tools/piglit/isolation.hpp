#pragma once

// Tests run in child processes, so that a crash or an endless loop costs one verdict.

#include <chrono>
#include <functional>
#include <span>

#include "platform.hpp"
#include "verdict.hpp"

namespace piglit {

struct Isolation {
  /// Called in each child. The parent must not open a device, whose threads a child would lack.
  std::function<std::unique_ptr<Platform>()> open;
  int jobs = 1;
  /// For each subtest.
  std::chrono::seconds timeout{60};
  bool applies_errata = true;
};

/// The verdicts of `files`, in order. Throws std::runtime_error if the platform does not open.
std::vector<Verdict> run_isolated(std::span<const std::string> files, const Isolation& isolation);

}  // namespace piglit
