#pragma once

// A VideoCore IV's 12 QPUs in software. It reports what would give wrong data or a hang on the
// chip.

#include "devices/vc4/machine.hpp"
#include "devices/vc4/sim/chip.hpp"
#include "devices/vc4/sim/program.hpp"

namespace lanefuse::vc4::sim {

class Emulator final : public Machine {
 public:
  explicit Emulator(const Options& options = {}) : options_(options) {}

  [[nodiscard]] std::string_view name() const override { return "vc4-sim"; }
  [[nodiscard]] std::string description() const override {
    return "an emulator of the VideoCore IV's 12 QPUs that reports faults";
  }
  [[nodiscard]] std::int64_t memory_bytes() const override { return Heap::capacity; }
  [[nodiscard]] bool quotes_source() const override { return true; }
  [[nodiscard]] std::optional<QpuStats> stats() const override { return stats_; }

  std::optional<Block> allocate(std::uint32_t bytes) override;
  void release(const Block& block) noexcept override { heap_.release(block.address); }
  void run(const Job& job) override;

 private:
  const Program& program_of(const std::shared_ptr<const Binary>& binary);

  Options options_;
  Heap heap_;
  std::map<std::weak_ptr<const Binary>, Program, std::owner_less<>> programs_;
  QpuStats stats_;
};

}  // namespace lanefuse::vc4::sim
