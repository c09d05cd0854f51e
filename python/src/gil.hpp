#pragma once

// The library works only without the GIL, so a thread that holds one of its locks may take the GIL.
// The exception is dropping an array, which locks the memory pool and the device: nothing may call
// back into Python, or ask about an interruption, while it holds those exclusively.

#include <memory>

#include <lanefuse/interruption.hpp>
#include <nanobind/nanobind.h>

namespace lanefuse::python {

namespace nb = nanobind;

/// While it lives, other Python threads run, and Ctrl-C makes the library throw Interrupted.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  ScopedInterruption interruption_;
  PyThreadState* thread_;
};

template <class F>
auto without_gil(const F& work) {
  const WithoutGil released;
  return work();
}

/// Runs `release(what)` soon, with the GIL and outside the library. Any thread may call this, under
/// any lock.
void release_later(void (*release)(void*), void* what) noexcept;

/// A reference that the library may copy and drop on any thread.
using Held = std::shared_ptr<PyObject>;
Held hold(nb::handle object);

/// Learns which thread receives signals, and when the interpreter ends.
void prepare_threads();

}  // namespace lanefuse::python
