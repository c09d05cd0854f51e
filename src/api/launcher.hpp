#pragma once

// What the kernels of C++ and of a Program share: compiling once for each device, and launching.

#include <map>
#include <mutex>

#include <lanefuse/kernel.hpp>

#include "api/launch_grid.hpp"
#include "runtime/context.hpp"
#include "support/function_ref.hpp"

namespace lanefuse::api {

/// A launch's arguments in the form that devices take. Each is added in the order of the parameters
/// and suits its parameter's kind. Errors give the bare reason.
class BoundArguments {
 public:
  BoundArguments(const ir::Function& kernel, const Device& device);

  /// Converts one host number for each lane.
  void add_numbers(std::span<const detail::recording::Term> lanes);
  /// A vector's lanes or a struct, which must outlive the launch.
  void add_bytes(std::span<const std::byte> bytes) { arguments_.push_back({.bytes = bytes}); }
  /// A single number's bits, or the size of local memory.
  void add_bits(ir::Bits bits) { arguments_.push_back({.bits = bits}); }
  void add_buffer(const detail::BufferHandle& buffer);
  void add_null() { arguments_.emplace_back(); }
  void add_table(std::span<const detail::BufferHandle> buffers);

  [[nodiscard]] std::span<const backend::Argument> get() const { return arguments_; }

 private:
  [[nodiscard]] const ir::Parameter& next() const { return kernel_.parameters[arguments_.size()]; }
  [[nodiscard]] ir::Bits fitted(const detail::recording::Term& number) const;
  [[nodiscard]] backend::Range reachable(const detail::BufferHandle& buffer) const;

  const ir::Function& kernel_;
  const Device& device_;
  std::vector<backend::Argument> arguments_;
  std::vector<std::vector<std::byte>> vectors_;
  std::vector<std::vector<backend::Range>> tables_;
};

/// A verified kernel with the code that it has been compiled to. Any thread may use it.
class Launcher {
 public:
  Launcher(ir::Function kernel, backend::CompileOptions options, DefaultGroup default_group);

  [[nodiscard]] const ir::Function& function() const { return function_; }
  [[nodiscard]] const backend::CompileOptions& options() const { return options_; }
  [[nodiscard]] std::string ir_text() const;
  /// The largest alignment that any access to a buffer relies on.
  [[nodiscard]] std::int64_t buffer_alignment() const { return buffer_alignment_; }

  void prepare(const Device& device) const { executable(device.context()); }
  /// `bind` adds every argument. Its errors are thrown again with the kernel and the user's line.
  void launch(const Device& device, const LaunchOptions& options,
              FunctionRef<void(BoundArguments&)> bind) const;

 private:
  using ExecutableRef = std::shared_ptr<const backend::Executable>;

  ExecutableRef executable(runtime::Context& context) const;

  ir::Function function_;
  backend::CompileOptions options_;
  GridRules grid_rules_;
  std::int64_t buffer_alignment_;
  mutable std::mutex mutex_;
  mutable std::map<const runtime::Context*, ExecutableRef> executables_;
};

}  // namespace lanefuse::api
