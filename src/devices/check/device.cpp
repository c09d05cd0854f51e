#include <algorithm>
#include <cstdio>
#include <mutex>
#include <new>
#include <optional>
#include <utility>

#include <lanefuse/error.hpp>

#include "backend/limits.hpp"
#include "devices/check/launch.hpp"
#include "devices/check/memory.hpp"
#include "devices/check/open.hpp"

namespace lanefuse::check {

namespace {

using backend::Range;

constexpr std::align_val_t allocation_alignment{256};

struct CheckExecutable final : backend::Executable {
  CheckExecutable(const ir::Function& kernel, int group_limit)
      : program(kernel), group_limit(group_limit) {}

  [[nodiscard]] int max_group_size() const override { return group_limit; }

  Program program;
  int group_limit;
};

class CheckDevice final : public backend::Device {
 public:
  explicit CheckDevice(const backend::Traits& traits) : traits_(traits) {}

  [[nodiscard]] const backend::Traits& traits() const override { return traits_; }
  [[nodiscard]] std::string description() const override {
    return "an interpreter that reports faults in kernels";
  }
  [[nodiscard]] std::string target() const override { return ""; }

  std::string compile(const ir::Function& kernel,
                      const backend::CompileOptions& /*options*/) override {
    backend::check_limits(kernel, traits_);
    return "";
  }

  std::shared_ptr<const backend::Executable> load(const ir::Function& kernel,
                                                  const std::string& /*binary*/) override {
    return std::make_shared<CheckExecutable>(kernel, traits_.max_group_size);
  }

  void launch(const backend::Executable& kernel, const backend::Grid& grid,
              std::span<const backend::Argument> arguments) override {
    const std::scoped_lock lock(mutex_);
    try {
      run(static_cast<const CheckExecutable&>(kernel).program, traits_, grid, arguments);
    } catch (const KernelFault& fault) {
      if (!first_fault_) first_fault_ = fault.what();
    } catch (const std::bad_alloc&) {
      throw OutOfMemory("check cannot hold the private arrays of a whole group; use smaller ones");
    }
  }

  void* allocate(std::int64_t bytes) override {
    if (bytes > traits_.memory_bytes) return nullptr;
    void* allocation = operator new(bytes, allocation_alignment, std::nothrow);
    if (allocation != nullptr) recycle({allocation, 0, bytes});
    return allocation;
  }

  void release(void* allocation, std::int64_t /*bytes*/) noexcept override {
    operator delete(allocation, allocation_alignment);
  }

  void recycle(Range range) override { std::fill_n(range.address(), range.bytes, poison); }

  void write(Range to, const void* from) override {
    const std::scoped_lock lock(mutex_);
    std::copy_n(static_cast<const std::byte*>(from), to.bytes, to.address());
  }

  void read(void* to, Range from) override {
    const std::scoped_lock lock(mutex_);
    throw_pending_fault();
    std::copy_n(from.address(), from.bytes, static_cast<std::byte*>(to));
  }

  void copy(Range to, Range from) override { write(to, from.address()); }

  void zero(Range range) override {
    const std::scoped_lock lock(mutex_);
    std::fill_n(range.address(), range.bytes, std::byte{0});
  }

  void synchronize() override {
    const std::scoped_lock lock(mutex_);
    std::fflush(stdout);
    throw_pending_fault();
  }

 private:
  void throw_pending_fault() {
    if (first_fault_) throw KernelFault(*std::exchange(first_fault_, std::nullopt));
  }

  backend::Traits traits_;
  /// Work runs on the caller's thread, one piece at a time.
  std::mutex mutex_;
  std::optional<std::string> first_fault_;
};

}  // namespace

backend::Traits default_traits() {
  constexpr std::int64_t kilobyte = 1024;
  constexpr std::int64_t gigabyte = kilobyte * kilobyte * kilobyte;
  return {.subgroup_size = 32,
          .max_group_size = 1024,
          .preferred_group_size = 64,
          .compute_units = 2,
          .resident_items = 256,
          .address_bits = 8 * sizeof(void*),
          .local_memory_bytes = 48 * kilobyte,
          .last_level_cache_bytes = 1024 * kilobyte,
          .memory_bytes = sizeof(void*) == 8 ? 8 * gigabyte : gigabyte,
          .host_memory = true,
          .max_atomic_bytes = 16};
}

std::unique_ptr<backend::Device> open_check(const backend::Traits& traits) {
  return std::make_unique<CheckDevice>(traits);
}

}  // namespace lanefuse::check
