#include <algorithm>
#include <cstdio>
#include <cstring>
#include <thread>

#include "backend/limits.hpp"
#include "devices/cpu/host_memory.hpp"
#include "devices/cpu/launch.hpp"
#include "devices/cpu/open.hpp"
#include "devices/cpu/openblas.hpp"
#include "devices/cpu/pipeline.hpp"
#include "support/exit.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"
#include "support/settings.hpp"

namespace lanefuse::cpu {

namespace {

using backend::Range;

backend::Traits traits_of(const Target& target, std::int64_t memory_bytes) {
  const int cores = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  return {.simd_cores = true,
          .subgroup_size = target.float_lanes(),
          .max_group_size = max_group_size,
          .preferred_group_size = 256,
          .compute_units = cores,
          .resident_items = target.float_lanes(),
          // Arguments are passed in memory, so this only keeps kernels within reason.
          .max_argument_bytes = 1 << 16,
          .local_memory_bytes = local_memory_bytes,
          .last_level_cache_bytes = last_level_cache_bytes(),
          .memory_bytes = memory_bytes,
          .host_memory = true,
          // A few cores are enough to fill the memory channels.
          .bytes_per_second = 14e9 * std::min(cores, 8),
          .operations_per_second = 6e9 * target.float_lanes() * cores,
          .launch_seconds = 3e-7,
          .has_fma = target.simd != Simd::Sse};
}

/// All work is done by the time its call returns. A binary is ScratchNeeds, then an object file.
class CpuDevice final : public backend::Device {
 public:
  explicit CpuDevice(const Target& target)
      : target_(target),
        traits_(traits_of(target, memory_.capacity())),
        compiler_(target),
        pool_(settings::threads()) {}

  [[nodiscard]] const backend::Traits& traits() const override { return traits_; }

  [[nodiscard]] std::string description() const override {
    constexpr std::array units = {"SSE", "AVX2", "AVX-512", "NEON"};
    return fmt::format("{} with {}, {} thread{}", target_.cpu,
                       units.at(static_cast<int>(target_.simd)), pool_.threads(),
                       pool_.threads() == 1 ? "" : "s");
  }

  [[nodiscard]] std::string target() const override { return compiler_.identity(); }

  std::string compile(const ir::Function& kernel, const backend::CompileOptions& options) override {
    const ForeignCompiler compiler("cpu");
    backend::check_limits(kernel, traits_);
    const MachineCode code = compiler_.compile(kernel, options);
    std::string binary(sizeof code.scratch, '\0');
    std::memcpy(binary.data(), &code.scratch, sizeof code.scratch);
    return binary + code.bytes;
  }

  std::shared_ptr<const backend::Executable> load(const ir::Function& kernel,
                                                  const std::string& binary) override {
    const ForeignCompiler linker("cpu");
    ScratchNeeds scratch;
    if (binary.size() <= sizeof scratch) {
      fail<CompileError>("the machine code of kernel '{}' is cut short", kernel.name);
    }
    binary.copy(reinterpret_cast<char*>(&scratch), sizeof scratch);
    const std::string_view object = std::string_view(binary).substr(sizeof scratch);
    return std::make_shared<CpuExecutable>(kernel, scratch, linker_.link(object));
  }

  void launch(const backend::Executable& kernel, const backend::Grid& grid,
              std::span<const backend::Argument> arguments) override {
    static_cast<const CpuExecutable&>(kernel).launch(grid, arguments, pool_);
  }

  std::string_view gemm_library(const backend::Gemm& product) override {
    return openblas_accepts(product) ? "OpenBLAS" : "";
  }

  void gemm(const backend::Gemm& product, std::span<const backend::Argument, 3> buffers) override {
    openblas_gemm(product, buffers, traits_.compute_units, pool_);
  }

  void* allocate(std::int64_t bytes) override { return memory_.allocate(bytes); }

  void release(void* allocation, std::int64_t bytes) noexcept override {
    memory_.release(allocation, bytes);
  }

  void write(Range to, const void* from) override { copy_bytes(to.address(), from, to.bytes); }
  void read(void* to, Range from) override { copy_bytes(to, from.address(), from.bytes); }
  void copy(Range to, Range from) override { write(to, from.address()); }

  void zero(Range range) override {
    in_pieces(range.bytes, [&](std::int64_t offset, std::int64_t bytes) {
      std::memset(range.address() + offset, 0, bytes);
    });
  }

  void synchronize() override { std::fflush(stdout); }

 private:
  /// One core can neither fill the memory bus nor fault in fresh pages fast enough.
  void in_pieces(std::int64_t total, FunctionRef<void(std::int64_t, std::int64_t)> work) {
    constexpr std::int64_t piece = std::int64_t{2} << 20;
    if (total == 0) return;
    pool_.run(ceil_div(total, piece), [&](int /*seat*/, std::int64_t begin, std::int64_t end) {
      work(begin * piece, std::min(total, end * piece) - begin * piece);
    });
  }

  void copy_bytes(void* to, const void* from, std::int64_t total) {
    in_pieces(total, [&](std::int64_t offset, std::int64_t bytes) {
      std::memcpy(static_cast<std::byte*>(to) + offset,
                  static_cast<const std::byte*>(from) + offset, bytes);
    });
  }

  Target target_;
  HostMemory memory_;
  backend::Traits traits_;
  Compiler compiler_;
  Linker linker_;
  ThreadPool pool_;
};

std::string emit(const ir::Function& kernel, const backend::CompileOptions& options,
                 CodeForm form) {
  using enum Compiler::Output;
  const Target host = host_target();
  backend::check_limits(kernel, traits_of(host, 0));
  const auto output = form == CodeForm::Source   ? LlvmIr
                      : form == CodeForm::Binary ? Object
                                                 : Assembly;
  return Compiler(host).compile(kernel, options, output).bytes;
}

}  // namespace

std::unique_ptr<backend::Device> open_cpu(const Target& target) {
  return std::make_unique<CpuDevice>(target);
}

backend::Kinds kinds() {
  return {{.name = "cpu",
           .open = [](const auto&) { return open_cpu(); },
           .toolchain = {64, [] { return pipeline({}, false); }, emit}}};
}

}  // namespace lanefuse::cpu
