#include <algorithm>
#include <utility>

#include "backend/qpu_counter.hpp"
#include "devices/vc4/compiler/compiler.hpp"
#include "devices/vc4/host/address.hpp"
#include "devices/vc4/host/launch.hpp"
#include "devices/vc4/open.hpp"
#include "devices/vc4/pi/firmware.hpp"
#include "devices/vc4/shared_memory.hpp"
#include "devices/vc4/sim/emulator.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::vc4 {

namespace {

using backend::Range;

/// A launch's own block is kept for the next, unless it is larger than this.
constexpr std::int64_t largest_kept_block = 2 << 20;
constexpr std::int64_t launch_block_step = 64 << 10;

class Vc4Device final : public backend::Device, public backend::QpuCounter {
 public:
  explicit Vc4Device(std::unique_ptr<Machine> machine)
      : machine_(std::move(machine)), traits_(chip_traits()) {
    traits_.memory_bytes = machine_->memory_bytes();
  }

  [[nodiscard]] const backend::Traits& traits() const override { return traits_; }
  [[nodiscard]] std::string description() const override { return machine_->description(); }
  [[nodiscard]] std::string target() const override {
    return machine_->quotes_source() ? "" : "VideoCore IV";
  }

  [[nodiscard]] std::optional<QpuStats> qpu_stats() const override {
    const std::scoped_lock lock(mutex_);
    return machine_->stats();
  }

  std::string compile(const ir::Function& kernel, const backend::CompileOptions& options) override {
    return serialise({vc4::compile(kernel, options), options});
  }

  std::shared_ptr<const backend::Executable> load(const ir::Function& kernel,
                                                  const std::string& binary) override {
    return std::make_shared<Executable>(kernel, deserialise(binary));
  }

  void launch(const backend::Executable& kernel, const backend::Grid& grid,
              std::span<const backend::Argument> arguments) override {
    const Launch launch(static_cast<const Executable&>(kernel), grid, arguments);
    const std::scoped_lock lock(mutex_);
    machine_->require_usable();
    for (const backend::Argument& argument : arguments) {
      require_live(argument.range);
      for (const Range entry : argument.table) require_live(entry);
    }
    grow_launch_block(launch.bytes());
    try {
      machine_->run(launch.prepare(launch_block_));
    } catch (const KernelFault& fault) {
      if (!first_fault_) first_fault_ = fault.what();
      return;
    }
    launch.show_printed(launch_block_, machine_->name());
    if (launch_block_.bytes > largest_kept_block) release_launch_block();
  }

  void* allocate(std::int64_t bytes) override {
    const std::scoped_lock lock(mutex_);
    const std::optional<Block> block = try_allocate(bytes);
    if (!block) return nullptr;
    blocks_.emplace(block->address, *block);
    return allocation_at(block->address);
  }

  void release(void* allocation, std::int64_t /*bytes*/) noexcept override {
    const std::scoped_lock lock(mutex_);
    if (const auto block = blocks_.extract(address_of({allocation})))
      machine_->release(block.mapped());
  }

  void check_borrowed(const void* pointer, std::int64_t bytes) override {
    const std::scoped_lock lock(mutex_);
    if (find({const_cast<void*>(pointer), 0, bytes}) != nullptr) return;
    fail<InvalidArgument>(
        "cannot borrow {} bytes at {} on {}: the QPUs reach only the device's own buffers, by "
        "their "
        "native_handle; copy the data instead",
        bytes, pointer, machine_->name());
  }

  void write(Range to, const void* from) override {
    const std::scoped_lock lock(mutex_);
    write_shared(data_of(to), std::span(static_cast<const std::byte*>(from), to.bytes));
  }

  void read(void* to, Range from) override {
    const std::scoped_lock lock(mutex_);
    throw_pending_fault();
    read_shared(std::span(static_cast<std::byte*>(to), from.bytes), data_of(from));
  }

  void copy(Range to, Range from) override {
    const std::scoped_lock lock(mutex_);
    copy_shared(data_of(to), data_of(from), to.bytes);
  }

  void zero(Range range) override {
    const std::scoped_lock lock(mutex_);
    zero_shared(data_of(range), range.bytes);
  }

  void synchronize() override {
    const std::scoped_lock lock(mutex_);
    throw_pending_fault();
  }

 private:
  std::optional<Block> try_allocate(std::int64_t bytes) {
    if (bytes > traits_.memory_bytes) return std::nullopt;
    return machine_->allocate(std::max<std::int64_t>(bytes, 1));
  }

  void grow_launch_block(std::int64_t bytes) {
    if (bytes <= launch_block_.bytes) return;
    release_launch_block();
    const std::optional<Block> block = try_allocate(round_up(bytes, launch_block_step));
    if (!block) {
      fail<OutOfMemory>(
          "cannot allocate {} bytes on {} for a kernel's code and its private and local arrays; "
          "free some buffers, or use smaller arrays",
          bytes, machine_->name());
    }
    launch_block_ = *block;
  }

  void release_launch_block() noexcept {
    if (launch_block_.bytes != 0) machine_->release(std::exchange(launch_block_, {}));
  }

  /// Null unless one block holds all of it.
  [[nodiscard]] std::byte* find(Range range) const {
    const std::uint64_t address = std::bit_cast<std::uintptr_t>(range.allocation) + range.offset;
    const auto after = blocks_.upper_bound(address);
    if (after == blocks_.begin()) return nullptr;
    const Block& block = std::prev(after)->second;
    const std::uint64_t offset = address - block.address;
    return offset + range.bytes <= block.bytes ? block.data + offset : nullptr;
  }

  void require_live(Range range) const {
    if (range.bytes != 0 && find(range) == nullptr) {
      fail<InvalidArgument>("borrowed memory on {} has been freed", machine_->name());
    }
  }

  [[nodiscard]] std::byte* data_of(Range range) const {
    machine_->require_usable();
    require_live(range);
    return find(range);
  }

  void throw_pending_fault() {
    machine_->require_usable();
    if (first_fault_) throw KernelFault(*std::exchange(first_fault_, std::nullopt));
  }

  /// It frees what is left when it is destroyed.
  std::unique_ptr<Machine> machine_;
  backend::Traits traits_;
  /// Work runs on the caller's thread, one piece at a time.
  mutable std::mutex mutex_;
  std::map<std::uint64_t, Block> blocks_;
  Block launch_block_;
  std::optional<std::string> first_fault_;
};

}  // namespace

std::unique_ptr<backend::Device> device_on(std::unique_ptr<Machine> machine) {
  return std::make_unique<Vc4Device>(std::move(machine));
}

backend::Kinds kinds() {
  return {{.name = "vc4",
           .open = [](const auto&) { return device_on(pi::open_firmware(pi::this_system())); },
           .toolchain = toolchain},
          {.name = "vc4-sim",
           .looks_for_faults = true,
           .open = [](const auto&) { return device_on(std::make_unique<sim::Emulator>()); },
           .toolchain = toolchain}};
}

}  // namespace lanefuse::vc4
