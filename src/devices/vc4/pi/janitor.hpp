#pragma once

// The firmware's memory outlives a process that does not free it. Handlers for exit and for signals
// would miss `_exit` and SIGKILL, and signals are not a library's to take. So a small process of
// its own waits for this one to end, however it does, and frees what is left.

#include <memory>

#include "devices/vc4/pi/mailbox.hpp"

namespace lanefuse::vc4::pi {

class Janitor {
 public:
  /// Enables the QPUs, which it disables again at the end. Throws DeviceUnavailable.
  explicit Janitor(const Mailbox& mailbox);
  Janitor(const Janitor&) = delete;
  Janitor& operator=(const Janitor&) = delete;
  /// Does the cleaning itself.
  ~Janitor();

  /// False if there is no room to note it, in which case it has been freed.
  [[nodiscard]] bool adopt(Mailbox::Handle handle) noexcept;
  /// Unless QPUs may be running, which could then overwrite the memory's next owner.
  void free(Mailbox::Handle handle) noexcept;
  void set_qpus_running(bool may_be_running) noexcept;

 private:
  /// In memory that both processes share.
  struct Ledger;
  struct Unmap {
    void operator()(Ledger* ledger) const;
  };

  [[noreturn]] void watch(int lifeline) const noexcept;
  void clean_up() const noexcept;

  const Mailbox& mailbox_;
  std::unique_ptr<Ledger, Unmap> ledger_;
  /// One end of a pipe, which closes with this process.
  Descriptor lifeline_;
};

}  // namespace lanefuse::vc4::pi
