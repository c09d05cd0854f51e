#pragma once

// What a device must implement. Any thread may call anything. Work runs in the order it was issued,
// and a fault in it is thrown by the next `read` or `synchronize`.

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backend/gemm.hpp"
#include "backend/traits.hpp"
#include "ir/function.hpp"

namespace lanefuse::backend {

/// A run of bytes within one allocation.
struct Range {
  /// What `Device::allocate` gave, or an application's own pointer.
  void* allocation = nullptr;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;

  /// Only on devices whose allocations are addresses.
  [[nodiscard]] std::byte* address() const { return static_cast<std::byte*>(allocation) + offset; }
};

/// One for each parameter; the parameter's kind says which member counts. Nothing is read from it
/// after `launch` returns.
struct Argument {
  /// Scalar: a single number. Local: the size in bytes.
  ir::Bits bits = 0;
  /// Scalar: the lanes of a short vector. Bytes: the block.
  std::span<const std::byte> bytes;
  /// Buffer: what the kernel may touch, and how far into that its pointer starts.
  Range range;
  std::int64_t start = 0;
  /// Table: its entries.
  std::span<const Range> table;
};

/// Exactly `global` items run, none of its extents being 0.
struct Grid {
  int dimensions = 1;
  std::array<std::int64_t, 3> global = {1, 1, 1};
  std::array<std::int64_t, 3> local = {1, 1, 1};
  std::array<std::int64_t, 3> offset = {0, 0, 0};
};

struct CompileOptions {
  /// Allows contraction and approximate maths.
  bool fast_math = false;
  /// The kernel is already unrolled and ordered as well as it can be, as a template's is, so a
  /// device may skip the optimisations that cost most time.
  bool prescheduled = false;
  std::vector<std::string> disabled_passes;
};

/// A kernel ready to launch. Immutable; it outlives its launches.
class Executable {
 public:
  virtual ~Executable() = default;
  /// May be below the device's, for a kernel that needs many registers.
  [[nodiscard]] virtual int max_group_size() const = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual const Traits& traits() const = 0;
  [[nodiscard]] virtual std::string description() const = 0;

  /// Everything besides IR and options that decides what `compile` gives: the processor and the
  /// compiler's version. Empty if binaries are not worth keeping on disk.
  [[nodiscard]] virtual std::string target() const = 0;
  /// Runs the device's passes over verified IR. Throws CompileError.
  virtual std::string compile(const ir::Function& kernel, const CompileOptions& options) = 0;
  /// `binary` is what `compile` gave for `kernel`, perhaps in another process.
  virtual std::shared_ptr<const Executable> load(const ir::Function& kernel,
                                                 const std::string& binary) = 0;
  virtual void launch(const Executable& kernel, const Grid& grid,
                      std::span<const Argument> arguments) = 0;

  /// The name of a tuned library that can compute this product here; empty if there is none.
  virtual std::string_view gemm_library(const Gemm& /*product*/) { return {}; }
  /// For a product that `gemm_library` accepts. The buffers are its left operand, its right one and
  /// its result, which overlaps neither.
  virtual void gemm(const Gemm& /*product*/, std::span<const Argument, 3> /*buffers*/) {}

  /// Aligned to 256 bytes; null when memory is exhausted.
  virtual void* allocate(std::int64_t bytes) = 0;
  /// Safe while work that uses the allocation is still in flight.
  virtual void release(void* allocation, std::int64_t bytes) noexcept = 0;
  /// The pool has taken this memory back, so no kernel may use it until it is recycled.
  virtual void retire(Range /*range*/) noexcept {}
  /// The pool is about to hand this memory out again.
  virtual void recycle(Range /*range*/) {}
  /// Throws InvalidArgument if it can tell that kernels cannot reach an application's pointer.
  virtual void check_borrowed(const void* /*pointer*/, std::int64_t /*bytes*/) {}

  /// The host's memory is free again when `write` returns, and filled when `read` returns.
  virtual void write(Range to, const void* from) = 0;
  virtual void read(void* to, Range from) = 0;
  /// The ranges do not overlap.
  virtual void copy(Range to, Range from) = 0;
  virtual void zero(Range range) = 0;
  virtual void synchronize() = 0;

  /// Issues work on the application's stream while the result lives; null if there are no streams.
  virtual std::shared_ptr<void> borrow_stream(void* /*stream*/) { return nullptr; }
  /// The stream that work is issued on now; null if there are no streams.
  virtual void* stream() { return nullptr; }
  /// Makes what the application issues on `stream` wait for the work so far. Dropping the result
  /// makes later work wait for the application's.
  virtual std::shared_ptr<void> hand_over(void* /*stream*/) {
    synchronize();
    return nullptr;
  }
  /// Keeps `owner`, which holds borrowed memory, until the work so far is done with that.
  virtual void keep_until_done(const std::shared_ptr<const void>& /*owner*/) noexcept {}
};

}  // namespace lanefuse::backend
