#pragma once

// All that the driver asks of Linux, so that tests can stand in for it.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace lanefuse::vc4::pi {

class System {
 public:
  virtual ~System() = default;

  /// Nothing if there is no such file; empty for a folder.
  [[nodiscard]] virtual std::optional<std::string> read(const char* path) const = 0;
  /// A descriptor for reading and writing, which the caller closes, or minus the error's number.
  virtual int open(const char* path) = 0;
  /// Hands a message to the firmware, which writes its reply over it. False if that fails. It is
  /// called after a `fork`, so it must be safe in a signal handler.
  virtual bool exchange(int mailbox, std::uint32_t* message) noexcept = 0;
  /// Null if that fails.
  virtual std::byte* map(int memory, std::uint32_t physical_address, std::uint32_t bytes) = 0;
  virtual void unmap(std::byte* data, std::uint32_t bytes) noexcept = 0;
};

std::shared_ptr<System> this_system();

/// Closes a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }

  [[nodiscard]] int get() const { return number_; }
  void reset(int number = -1) noexcept;

 private:
  int number_;
};

}  // namespace lanefuse::vc4::pi
