#pragma once

#include <map>
#include <set>
#include <vector>

#include "devices/vc4/pi/system.hpp"
#include "devices/vc4/sim/emulator.hpp"

namespace lanefuse::test {

/// Linux and the firmware of a Pi 3, with the emulator for its QPUs. It opens no device: its nodes
/// are one end of a pipe, which hears of each call that frees something, from whichever process.
class FakePi final : public vc4::pi::System {
 public:
  FakePi();

  [[nodiscard]] std::optional<std::string> read(const char* path) const override;
  int open(const char* path) override;
  bool exchange(int mailbox, std::uint32_t* message) noexcept override;
  std::byte* map(int memory, std::uint32_t physical_address, std::uint32_t bytes) override;
  void unmap(std::byte* data, std::uint32_t bytes) noexcept override;

  /// Waits until no process has a node open. Gives a letter for each block allocated ('a') or freed
  /// ('f'), and for the QPUs being enabled ('E'), stopped ('S') or disabled ('D').
  std::string history();

  std::map<std::string, std::string> files;
  /// The error's number, for nodes that cannot be opened.
  std::map<std::string, int> errors;
  std::set<std::uint32_t> refused_tags;
  std::set<std::uint32_t> unknown_tags;
  bool can_map = true;
  /// Ends the process, as a signal could, while the QPUs run.
  bool kills_during_launch = false;
  std::uint32_t memory_bytes = 16 << 20;

  std::vector<std::string> opened;
  int mappings = 0;
  std::uint32_t last_flags = 0;
  std::uint32_t last_timeout = 0;
  /// What the emulator made of the last launch, which then timed out.
  std::string fault;

 private:
  struct Allocation {
    vc4::Block block;
    bool is_locked = false;
  };

  /// Gives the letter for the history, or 0.
  char answer(std::uint32_t tag, std::uint32_t* values);
  std::uint32_t allocate(std::uint32_t bytes);
  bool execute(std::uint32_t qpus, std::uint32_t list);
  [[nodiscard]] std::span<const std::byte> memory_from(std::uint32_t address) const;

  vc4::sim::Emulator emulator_{{.instruction_limit = 200'000}};
  std::map<std::uint32_t, Allocation> allocations_;
  std::uint32_t last_handle_ = 0;
  int users_ = 0;
  vc4::pi::Descriptor reader_;
  vc4::pi::Descriptor writer_;
};

}  // namespace lanefuse::test
