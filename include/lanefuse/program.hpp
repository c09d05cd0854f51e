#pragma once

// Kernels that arrive as text: OpenCL C 1.2, or IR text, which needs no Clang.

#include <concepts>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <lanefuse/kernel.hpp>
#include <lanefuse/program/arguments.hpp>
#include <lanefuse/system.hpp>

namespace lanefuse {

namespace api {
class Launcher;
}

/// How a Program is built.
struct ProgramOptions {
  /// As for clBuildProgram: "-DN=4 -I include -cl-fast-relaxed-math". Double quotes keep spaces
  /// within a word, and a backslash protects a quote, a space or a backslash.
  std::string options = {};
  /// Names the text in messages, and quoted includes are looked for beside it. By default, the
  /// path that was loaded.
  std::string name = {};
  /// Some of `optional_passes()`, to leave out on whichever devices have them.
  std::vector<std::string> disabled_passes = {};
  /// The width of OpenCL C's pointers and `size_t`, 32 or 64. IR text records its own. A device
  /// runs a kernel at that width or refuses it.
  int address_bits = 8 * sizeof(void*);
  /// Without it, OpenCL C has no `double` and no `cl_khr_fp64`, and `0.1` is a float.
  bool has_float64 = true;
};

/// The options that suit a device: its address width and its types.
LANEFUSE_API ProgramOptions options_for(const Device& device);
/// Likewise for a kind of device, whether or not one is present. Throws InvalidArgument for an
/// unknown name, and DeviceUnavailable if this build leaves the device out.
LANEFUSE_API ProgramOptions options_for(std::string_view target);

/// One kernel of a Program, which it may outlive. It is immutable: copies share their compiled
/// code, and any thread may launch it.
class LANEFUSE_API ProgramKernel {
 public:
  /// For Lanefuse's own use; get one from `Program::kernel`.
  explicit ProgramKernel(std::shared_ptr<const api::Launcher> launcher)
      : launcher_(std::move(launcher)) {}
  /// There are no moves, so it is never left empty.
  ProgramKernel(const ProgramKernel&) = default;
  ProgramKernel& operator=(const ProgramKernel&) = default;
  ~ProgramKernel() = default;

  /// The name that it has in the text.
  [[nodiscard]] const std::string& name() const;
  /// What a launch must provide, in order.
  [[nodiscard]] std::vector<KernelParameter> parameters() const;
  /// This kernel alone, as text for `Program::from_ir`.
  [[nodiscard]] std::string ir_text() const;

  /// The code that the named device would get; the device need not be present. `cpu` means this
  /// host and `cuda` an H100. Throws CompileError, or InvalidArgument if it has no code.
  [[nodiscard]] std::string code(std::string_view device, CodeForm form) const;

  /// Compiles it now instead of at the first launch. Throws CompileError.
  void prepare(const Device& device) const;

  /// Issues the kernel, and may return before it has run. Arguments that do not suit their
  /// parameters throw an InvalidArgument, naming the parameter. Without `.local`, a kernel that
  /// could notice gets groups whose size divides `.global`, as OpenCL promises.
  template <std::convertible_to<KernelArgument>... Arguments>
  void launch(const Device& device, const LaunchOptions& options,
              const Arguments&... arguments) const {
    launch(device, options, std::vector<KernelArgument>{KernelArgument(arguments)...});
  }
  /// The same, for arguments that are put together at run time.
  void launch(const Device& device, const LaunchOptions& options,
              const std::vector<KernelArgument>& arguments) const;

 private:
  std::shared_ptr<const api::Launcher> launcher_;
};

/// The kernels of one text. It is immutable, belongs to no device, and is cheap to copy.
class LANEFUSE_API Program {
 public:
  /// Throws CompileError with Clang's diagnostics, and InvalidArgument for a bad option.
  static Program from_opencl(std::string_view source, const ProgramOptions& options = {});
  /// Reads what `ir_text` wrote, on this machine or another. Throws CompileError.
  static Program from_ir(std::string_view text, const ProgramOptions& options = {});
  /// Reads IR text from a file that is named .lfir or starts as IR text does, and OpenCL C from
  /// any other. Also throws IoError.
  static Program load(const std::filesystem::path& path, const ProgramOptions& options = {});

  /// There are no moves, so it is never left empty.
  Program(const Program&) = default;
  Program& operator=(const Program&) = default;
  ~Program() = default;

  /// Throws InvalidArgument, listing the kernels that there are.
  [[nodiscard]] ProgramKernel kernel(std::string_view name) const;
  /// In the order of the text.
  [[nodiscard]] std::vector<std::string> kernel_names() const;
  /// Every kernel, as text for `from_ir`.
  [[nodiscard]] std::string ir_text() const;
  /// What the compiler had to say, as lines of `FILE:LINE:COLUMN: warning: ...`; often empty.
  [[nodiscard]] const std::string& warnings() const;

 private:
  struct State;
  explicit Program(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace lanefuse
