#include "support/interruption.hpp"

#include <ctime>
#include <utility>

#include <lanefuse/error.hpp>

namespace lanefuse {

namespace {

constexpr double seconds_between_questions = 0.05;

thread_local ScopedInterruption* innermost = nullptr;

}  // namespace

double coarse_seconds() {
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

ScopedInterruption::ScopedInterruption(std::function<bool()> should_stop)
    : should_stop_(std::move(should_stop)),
      outer_(std::exchange(innermost, should_stop_ ? this : nullptr)) {}

ScopedInterruption::~ScopedInterruption() { innermost = outer_; }

bool is_interruptible() { return innermost != nullptr; }

bool interruption_requested() {
  ScopedInterruption* scope = innermost;
  if (scope == nullptr) return false;
  const double now = coarse_seconds();
  if (!scope->stopped_ && now >= scope->next_question_) {
    // The first look only starts the clock, so that short work is never asked about.
    scope->stopped_ = scope->next_question_ > 0 && scope->should_stop_();
    scope->next_question_ = now + seconds_between_questions;
  }
  return scope->stopped_;
}

void check_interruption() {
  if (interruption_requested()) throw Interrupted("the work was interrupted");
}

}  // namespace lanefuse
