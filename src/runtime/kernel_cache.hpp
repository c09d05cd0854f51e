#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include <lanefuse/device.hpp>

#include "backend/device.hpp"
#include "runtime/disk_cache.hpp"

namespace lanefuse::runtime {

/// One device's executables, in memory and on disk. Threads that want the same kernel compile it
/// once, and those that want different kernels do not wait for each other.
class KernelCache {
 public:
  using ExecutableRef = std::shared_ptr<const backend::Executable>;
  static constexpr std::size_t default_capacity = 1024;

  KernelCache(std::string device_name, backend::Device& device, DiskCache disk,
              std::size_t capacity = default_capacity);

  ExecutableRef find_or_compile(const ir::Function& kernel, const backend::CompileOptions& options);

  void count_hit() { hits_.fetch_add(1, std::memory_order_relaxed); }
  /// Fills in the members about compilation.
  void report(Stats& stats) const;

 private:
  struct Entry {
    std::mutex filling;
    ExecutableRef executable;
    /// Guarded by the cache's mutex.
    std::uint64_t used_at = 0;
  };

  [[nodiscard]] Digest key_of(const ir::Function& kernel,
                              const backend::CompileOptions& options) const;
  std::shared_ptr<Entry> entry_for(Digest key);
  ExecutableRef load_from_disk(Digest key, const ir::Function& kernel);
  ExecutableRef compile(Digest key, const ir::Function& kernel,
                        const backend::CompileOptions& options);

  std::string device_name_;
  backend::Device& device_;
  std::string target_;
  DiskCache disk_;
  std::size_t capacity_;

  std::mutex mutex_;
  std::map<Digest, std::shared_ptr<Entry>> entries_;
  std::uint64_t clock_ = 0;

  std::atomic<std::int64_t> compilations_ = 0;
  std::atomic<std::int64_t> hits_ = 0;
  std::atomic<std::int64_t> disk_hits_ = 0;
};

}  // namespace lanefuse::runtime
