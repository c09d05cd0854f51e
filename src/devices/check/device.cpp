#include <algorithm>
#include <cstdio>
#include <mutex>
#include <new>
#include <optional>
#include <utility>

#include <lanefuse/error.hpp>

#include "backend/denormals.hpp"
#include "backend/limits.hpp"
#include "devices/check/launch.hpp"
#include "devices/check/open.hpp"

namespace lanefuse::check {

namespace {

using backend::Range;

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
      const Program& program = static_cast<const CheckExecutable&>(kernel).program;
      const backend::FlushingDenormals mode(program.kernel.flush_denormals);
      run(program, traits_, heap_, grid, arguments);
    } catch (const KernelFault& fault) {
      if (!first_fault_) first_fault_ = fault.what();
    } catch (const std::bad_alloc&) {
      throw OutOfMemory(
          "check cannot hold the private arrays of a whole group and its record of the launch's "
          "accesses; use smaller arrays or buffers");
    }
  }

  void* allocate(std::int64_t bytes) override {
    if (bytes > traits_.memory_bytes) return nullptr;
    const std::scoped_lock lock(mutex_);
    return heap_.allocate(bytes);
  }

  void release(void* allocation, std::int64_t /*bytes*/) noexcept override {
    const std::scoped_lock lock(mutex_);
    heap_.release(allocation);
  }

  void retire(Range range) noexcept override {
    const std::scoped_lock lock(mutex_);
    heap_.retire(range);
  }

  void recycle(Range range) override {
    const std::scoped_lock lock(mutex_);
    heap_.recycle(range);
  }

  void write(Range to, const void* from) override {
    const std::scoped_lock lock(mutex_);
    std::copy_n(static_cast<const std::byte*>(from), to.bytes, to.address());
    heap_.mark_written(to);
  }

  void read(void* to, Range from) override {
    const std::scoped_lock lock(mutex_);
    throw_pending_fault();
    std::copy_n(from.address(), from.bytes, static_cast<std::byte*>(to));
  }

  void copy(Range to, Range from) override {
    const std::scoped_lock lock(mutex_);
    heap_.copy(to, from);
  }

  void zero(Range range) override {
    const std::scoped_lock lock(mutex_);
    std::fill_n(range.address(), range.bytes, std::byte{0});
    heap_.mark_written(range);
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
  Heap heap_;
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

backend::Kinds kinds() {
  return {{.name = "check", .looks_for_faults = true, .open = [](const auto&) {
             return open_check();
           }}};
}

}  // namespace lanefuse::check
