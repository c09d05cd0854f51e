#pragma once

#include "backend/device.hpp"
#include "devices/cpu/compiler.hpp"
#include "devices/cpu/linker.hpp"
#include "devices/cpu/thread_pool.hpp"

namespace lanefuse::cpu {

/// Local memory is ordinary memory here; the limit keeps a group's share within a core's caches.
inline constexpr std::int64_t local_memory_bytes = std::int64_t{1} << 20;

class CpuExecutable final : public backend::Executable {
 public:
  CpuExecutable(const ir::Function& kernel, ScratchNeeds scratch,
                std::shared_ptr<const Linker::Code> code);

  [[nodiscard]] int max_group_size() const override { return cpu::max_group_size; }

  /// Returns when every group has run.
  void launch(const backend::Grid& grid, std::span<const backend::Argument> arguments,
              ThreadPool& pool) const;

 private:
  std::string name_;
  std::vector<ir::Parameter> parameters_;
  /// Of the kernel's own arrays.
  std::int64_t local_bytes_ = 0;
  bool flush_denormals_ = false;
  bool prefers_rows_;
  ScratchNeeds scratch_;
  std::shared_ptr<const Linker::Code> code_;
};

}  // namespace lanefuse::cpu
