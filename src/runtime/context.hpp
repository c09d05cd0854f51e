#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include <lanefuse/device.hpp>

#include "backend/device.hpp"
#include "runtime/memory.hpp"

namespace lanefuse::runtime {

class KernelCache;
class MemoryPool;

/// An open device with its memory pool, kernel cache and counters. Those that discovery opens are
/// never destroyed, so that global arrays can outlive `main`. Any other must outlive its memory and
/// its executables.
class Context {
 public:
  Context(std::string name, std::unique_ptr<backend::Device> device);
  ~Context();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& description() const { return description_; }
  [[nodiscard]] backend::Device& device() const { return *device_; }
  [[nodiscard]] const backend::Traits& traits() const { return device_->traits(); }

  /// Contents are undefined; 0 bytes is allowed. Throws OutOfMemory.
  MemoryRef allocate(std::int64_t bytes);
  MemoryRef borrow(void* pointer, std::int64_t bytes);

  /// Verifies and compiles `kernel`, unless the cache in memory or on disk has it.
  std::shared_ptr<const backend::Executable> executable(const ir::Function& kernel,
                                                        const backend::CompileOptions& options);
  /// For callers that found an executable in an index of their own.
  void count_cache_hit();

  /// `name` is for LANEFUSE_DEBUG.
  void launch(std::string_view name, const backend::Executable& kernel, const backend::Grid& grid,
              std::span<const backend::Argument> arguments);
  /// Calls the device's library, which counts as one launch.
  void gemm(const backend::Gemm& product, std::span<const backend::Argument, 3> buffers);

  [[nodiscard]] Stats stats() const;
  [[nodiscard]] MemoryPool& pool() const { return *pool_; }

  /// What the layers above keep for each device, made on first use. There is room for one type.
  template <class State>
  State& attachment() {
    std::call_once(attached_, [&] { attachment_ = std::make_shared<State>(); });
    return *static_cast<State*>(attachment_.get());
  }

 private:
  std::string name_;
  std::unique_ptr<backend::Device> device_;
  std::string description_;
  std::unique_ptr<MemoryPool> pool_;
  std::unique_ptr<KernelCache> cache_;
  std::atomic<std::int64_t> launches_ = 0;
  std::once_flag attached_;
  std::shared_ptr<void> attachment_;
};

}  // namespace lanefuse::runtime
