#pragma once

// `exit` destroys the statics that a compiler or a driver made during `main` before it destroys the
// program's global objects, whose destructors may still call Lanefuse.

#include <string_view>

namespace lanefuse {

/// Throws DeviceLost, saying that `who` cannot do `action`, once such statics may be gone.
void require_process_alive(std::string_view who, std::string_view action);

/// Lives around a call into another project's compiler, which may make such statics.
class ForeignCompiler {
 public:
  explicit ForeignCompiler(std::string_view who);
  ForeignCompiler(const ForeignCompiler&) = delete;
  ForeignCompiler& operator=(const ForeignCompiler&) = delete;
  ~ForeignCompiler();
};

/// Call it once another project's library has been started.
void watch_for_exit() noexcept;

}  // namespace lanefuse
