#pragma once

// The firmware's calls. None allocates or throws, so they may follow a `fork`.

#include <array>

#include "devices/vc4/pi/system.hpp"

namespace lanefuse::vc4::pi {

class Mailbox {
 public:
  using Handle = std::uint32_t;

  Mailbox(System& system, int descriptor) : system_(system), descriptor_(descriptor) {}

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

  /// Each of these three gives 0 if it fails.
  [[nodiscard]] std::uint32_t gpu_memory_bytes() const noexcept;
  [[nodiscard]] Handle allocate(std::uint32_t bytes, bool through_l2_cache) const noexcept;
  /// Pins the memory, and gives its bus address.
  [[nodiscard]] std::uint32_t lock(Handle handle) const noexcept;
  void unlock_and_free(Handle handle) const noexcept;

  /// Each of these three is false if it fails.
  [[nodiscard]] bool enable_qpus() const noexcept;
  /// `list` is the bus address of a pair for each QPU: the addresses of its uniforms and its code.
  [[nodiscard]] bool execute(std::uint32_t qpus, std::uint32_t list,
                             std::uint32_t timeout_ms) const noexcept;
  /// Cuts their power for a moment, since a timeout leaves them running.
  [[nodiscard]] bool stop_qpus() const noexcept;
  void disable_qpus() const noexcept;

 private:
  enum class Tag : std::uint32_t;
  using Values = std::array<std::uint32_t, 4>;

  /// Nothing if the firmware does not answer.
  [[nodiscard]] std::optional<Values> call(
      Tag tag, std::initializer_list<std::uint32_t> values) const noexcept;

  System& system_;
  Descriptor descriptor_;
};

}  // namespace lanefuse::vc4::pi
