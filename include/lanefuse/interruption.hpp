#pragma once

#include <functional>

#include <lanefuse/export.hpp>

namespace lanefuse {

/// Lets a user stop long work, as with Ctrl-C. While the object lives, whatever Lanefuse does or
/// waits for on this thread calls `should_stop` every 50 ms or so, and throws Interrupted once that
/// has returned true. Arrays stay intact and can be evaluated again; a Buffer may be partly
/// written. Only `cpu` stops within a kernel; on other devices, one that has begun runs to its end.
class LANEFUSE_API ScopedInterruption {
 public:
  /// `should_stop` must neither throw nor call Lanefuse. An empty one lets nothing stop.
  [[nodiscard]] explicit ScopedInterruption(std::function<bool()> should_stop);
  ScopedInterruption(const ScopedInterruption&) = delete;
  ScopedInterruption& operator=(const ScopedInterruption&) = delete;
  ~ScopedInterruption();

 private:
  friend bool interruption_requested();

  std::function<bool()> should_stop_;
  ScopedInterruption* outer_;
  double next_question_ = 0;
  bool stopped_ = false;
};

}  // namespace lanefuse
