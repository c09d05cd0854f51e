#include <cstdlib>
#include <mutex>
#include <sstream>
#include <utility>

#include "icd/state.hpp"

namespace lanefuse::test::icd {

namespace {

struct State {
  std::mutex mutex;
  Quirks quirks;
  Counters counters;
};

/// Never destroyed, since buffers may be released after `main`.
State& state() {
  static auto* const only = new State;
  return *only;
}

Quirks exchange_quirks(Quirks next) {
  const std::lock_guard lock(state().mutex);
  return std::exchange(state().quirks, std::move(next));
}

}  // namespace

const char* vendors_directory() { return LANEFUSE_ICD_VENDORS; }

ScopedQuirks::ScopedQuirks(Quirks quirks) : before_(exchange_quirks(std::move(quirks))) {}

ScopedQuirks::~ScopedQuirks() { exchange_quirks(std::move(before_)); }

Quirks quirks() {
  const std::lock_guard lock(state().mutex);
  Quirks all = state().quirks;
  if (const char* setting = std::getenv("LANEFUSE_TEST_ICD_MISSING")) {
    std::istringstream names(setting);
    for (std::string name; std::getline(names, name, ',');) {
      if (!name.empty()) all.missing.push_back(name);
    }
  }
  return all;
}

int planned_failure(Failure Quirks::* which) {
  const std::lock_guard lock(state().mutex);
  Failure& failure = state().quirks.*which;
  if (failure.nth > 1) {
    --failure.nth;
    return 0;
  }
  if (failure.times == 0) return 0;
  --failure.times;
  return failure.code;
}

Counters counters() {
  const std::lock_guard lock(state().mutex);
  return state().counters;
}

std::int64_t count(std::int64_t Counters::* which, std::int64_t change) {
  const std::lock_guard lock(state().mutex);
  return state().counters.*which += change;
}

}  // namespace lanefuse::test::icd
