#pragma once

// All that differs between a Raspberry Pi and the emulator: memory, and running a job.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <lanefuse/vc4.hpp>

#include "devices/vc4/binary.hpp"

namespace lanefuse::vc4 {

/// Every allocation is aligned to this.
inline constexpr std::uint32_t page_bytes = 4096;

/// Memory that the host and the QPUs share.
struct Block {
  /// As the QPUs see it; never 0.
  std::uint32_t address = 0;
  std::uint32_t bytes = 0;
  /// See shared_memory.hpp.
  std::byte* data = nullptr;
};

/// Bytes that a job may touch. Regions may overlap.
struct Region {
  enum class Use : std::uint8_t {
    ReadOnly,
    /// It may hold undefined values, since the host never sees them as results.
    Scratch,
    Buffer,
  };

  std::uint32_t address = 0;
  std::uint32_t bytes = 0;
  Use use = Use::Buffer;
  /// Such as "'x'" or "scratch memory".
  std::string name;
};

struct Job {
  std::string_view kernel;
  /// Its code is in memory at `code`.
  std::shared_ptr<const Binary> binary;
  std::uint32_t code = 0;
  /// The address of each QPU's.
  std::vector<std::uint32_t> uniforms;
  std::vector<Region> regions;
};

/// One thread at a time uses it.
class Machine {
 public:
  virtual ~Machine() = default;

  /// Of the device.
  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual std::string description() const = 0;
  [[nodiscard]] virtual std::int64_t memory_bytes() const = 0;
  /// Its reports name source lines, which the key of the cache on disk leaves out.
  [[nodiscard]] virtual bool quotes_source() const { return false; }
  /// Nothing if it does not count.
  [[nodiscard]] virtual std::optional<QpuStats> stats() const { return std::nullopt; }

  /// Throws DeviceLost once its memory must not be touched.
  virtual void require_usable() const {}

  /// Nothing when memory is exhausted.
  virtual std::optional<Block> allocate(std::uint32_t bytes) = 0;
  virtual void release(const Block& block) noexcept = 0;

  /// Returns when the job has ended. Throws KernelFault, or DeviceLost.
  virtual void run(const Job& job) = 0;
};

}  // namespace lanefuse::vc4
