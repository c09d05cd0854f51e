#include "gil.hpp"

#include <atomic>
#include <csignal>
#include <utility>

#include <unistd.h>

namespace lanefuse::python {

namespace {

struct Release {
  void (*release)(void*);
  void* what;
  Release* next;
};

std::atomic<Release*> releases = nullptr;
std::atomic<bool> is_running = false;
unsigned long main_thread = 0;
/// The C module behind `signal`, whose functions run no Python code and so no handler.
nb::handle signals;

int run_releases(void* /*unused*/) {
  if (releases.load(std::memory_order_relaxed) == nullptr) return 0;
  const nb::error_scope pending_exception;
  for (Release* next = releases.exchange(nullptr); next != nullptr;) {
    const std::unique_ptr<Release> one(std::exchange(next, next->next));
    one->release(one->what);
  }
  return 0;
}

/// A handler may call Lanefuse, so none runs until the library has been left. One that the program
/// installed may also choose to go on, so only Python's own stops the work.
bool keyboard_interrupt_is_due() {
  const nb::gil_scoped_acquire gil;
  // Looking takes the signal, and an event loop hears of it again each time that it is put back.
  if (!signals.attr("getsignal")(SIGINT).is(signals.attr("default_int_handler"))) return false;
  if (PyOS_InterruptOccurred() == 0) return false;
  PyErr_SetInterrupt();
  return true;
}

std::function<bool()> interruption_check() {
  if (PyThread_get_thread_ident() != main_thread) return nullptr;
  return keyboard_interrupt_is_due;
}

}  // namespace

WithoutGil::WithoutGil() : interruption_(interruption_check()), thread_(PyEval_SaveThread()) {}

WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {
    // Python ends a daemon thread at exit by unwinding it, which out of a destructor would abort.
    while (true) pause();
  }
  run_releases(nullptr);
}

void release_later(void (*release)(void*), void* what) noexcept {
  auto* entry = is_running ? new (std::nothrow) Release{release, what, nullptr} : nullptr;
  if (entry == nullptr) return;
  Release* first = releases.load();
  do {
    entry->next = first;
  } while (!releases.compare_exchange_weak(first, entry));
  if (first == nullptr) Py_AddPendingCall(run_releases, nullptr);
}

Held hold(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* held) {
            release_later([](void* what) { Py_DECREF(static_cast<PyObject*>(what)); }, held);
          }};
}

void prepare_threads() {
  // Importing `threading` takes milliseconds, and a program without it has no other thread.
  const nb::object threading = nb::module_::import_("sys").attr("modules").attr("get")("threading");
  main_thread = threading.is_none()
                    ? PyThread_get_thread_ident()
                    : nb::cast<unsigned long>(threading.attr("main_thread")().attr("ident"));
  signals = nb::module_::import_("_signal").release();
  is_running = true;
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([] { is_running = false; }));
}

}  // namespace lanefuse::python
