#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <lanefuse/dtype.hpp>
#include <lanefuse/error.hpp>
#include <lanefuse/export.hpp>

namespace lanefuse {

namespace runtime {
class Context;
}

/// A place where kernels run and memory lives. Copies name the same device.
class LANEFUSE_API Device {
 public:
  /// For Lanefuse's own use; get a Device from `device` or `default_device`.
  explicit Device(runtime::Context& context, std::shared_ptr<void> lease = nullptr)
      : context_(&context), lease_(std::move(lease)) {}

  /// The name that `device` accepts, such as "cpu" or "cuda:0".
  [[nodiscard]] const std::string& name() const;
  /// The hardware, in words.
  [[nodiscard]] const std::string& description() const;
  [[nodiscard]] bool supports(DType type) const;

  /// Waits for all work issued so far, and throws any fault that it met.
  void synchronize() const;
  /// Hands the free memory that the device's pool holds back to the system.
  void release_unused_memory() const;

  /// For Lanefuse's own use.
  [[nodiscard]] runtime::Context& context() const { return *context_; }

  friend bool operator==(const Device& a, const Device& b) { return a.context_ == b.context_; }

 private:
  runtime::Context* context_;
  std::shared_ptr<void> lease_;
};

/// Writes its name.
LANEFUSE_API std::ostream& operator<<(std::ostream& out, const Device& device);

/// Opens "cpu", "cuda[:N]", "opencl[:N]", "vc4", "vc4-sim" or "check". Throws DeviceUnavailable,
/// with the reason.
LANEFUSE_API Device device(std::string_view name);
/// The device that LANEFUSE_DEVICE names, else the fastest real device present.
LANEFUSE_API Device default_device();
/// Every device present, fastest first.
LANEFUSE_API std::vector<Device> devices();

/// Makes `device` issue its work on the application's stream (a CUstream or cudaStream_t) for as
/// long as a copy of the returned handle lives. The stream must outlive those copies. Work is
/// ordered across both changes of stream.
[[nodiscard]] LANEFUSE_API Device borrow_stream(const Device& device, void* stream);

/// What a device has done since the process began.
struct Stats {
  std::int64_t launches = 0;
  /// Kernels that went through the compiler.
  std::int64_t compilations = 0;
  /// Kernels found in the cache instead, in memory or on disk.
  std::int64_t cache_hits = 0;
  /// The part of `cache_hits` that was read from disk.
  std::int64_t disk_cache_hits = 0;
  /// Bytes of live arrays and buffers.
  std::int64_t bytes_in_use = 0;
  /// The most that `bytes_in_use` has been since the start or `reset_peak_bytes`.
  std::int64_t peak_bytes = 0;
  /// Free bytes that the pool holds for reuse.
  std::int64_t pooled_bytes = 0;
};

/// The counts as they stand; neither function waits for the device.
LANEFUSE_API Stats stats(const Device& device = default_device());
LANEFUSE_API void reset_peak_bytes(const Device& device = default_device());

/// Makes allocations throw OutOfMemory once the bytes in use would pass `bytes`; 0 lifts the limit.
LANEFUSE_API void set_memory_limit(const Device& device, std::int64_t bytes);

}  // namespace lanefuse
