#include <atomic>
#include <map>

#include "devices/opencl/executable.hpp"
#include "devices/opencl/open.hpp"
#include "devices/opencl/probes.hpp"
#include "support/exit.hpp"
#include "support/fail.hpp"
#include "support/settings.hpp"

namespace lanefuse::opencl {

namespace {

using backend::Range;

class OpenClDevice final : public backend::Device {
 public:
  OpenClDevice(const Found& found, int index, std::shared_ptr<backend::Memo> memo)
      : hardware_(found.hardware),
        queue_(found, fmt::format("opencl:{}", index)),
        probes_(queue_, std::move(memo)) {}

  [[nodiscard]] const backend::Traits& traits() const override { return hardware_.traits; }

  [[nodiscard]] std::string description() const override {
    const int units = traits().compute_units;
    return fmt::format("{}, OpenCL {}.{}, {} compute unit{}", hardware_.name,
                       hardware_.version / 100, hardware_.version / 10 % 10, units,
                       units == 1 ? "" : "s");
  }

  [[nodiscard]] std::string target() const override {
    return fmt::format("opencl {}, {}", hardware_.name, hardware_.driver);
  }

  std::string compile(const ir::Function& kernel, const backend::CompileOptions& options) override {
    const ForeignCompiler compiler("opencl");
    const auto turn = take_turn();
    Code code = translate(kernel, options, false);
    Program program = build(kernel, code);
    const auto [x, y, z] = kernel.group_size;
    if (program.max_group_size() < std::max(x * y * z, kernel.subgroup_size)) {
      code = translate(kernel, options, true);
      program = build(kernel, code);
    }
    if (!hardware_.keeps_binaries) code.binary = program.binary();
    const std::scoped_lock lock(mutex_);
    fresh_.emplace(code.build_options + code.source, std::move(program));
    return code.serialise();
  }

  std::shared_ptr<const backend::Executable> load(const ir::Function& kernel,
                                                  const std::string& binary) override {
    const ForeignCompiler linker("opencl");
    const auto turn = take_turn();
    Code code = Code::parse(binary);
    Program program = program_for(kernel, code);
    const backend::CompileOptions options = {.fast_math = code.interface.facts.is_fast_math != 0};
    const auto make_serial = [this, kernel, options] {
      Code serial = translate(kernel, options, true);
      Program built = build(kernel, serial);
      return std::make_unique<Executable>(queue_, kernel, std::move(serial.interface),
                                          std::move(built));
    };
    return std::make_shared<Executable>(queue_, kernel, std::move(code.interface),
                                        std::move(program), make_serial);
  }

  void launch(const backend::Executable& kernel, const backend::Grid& grid,
              std::span<const backend::Argument> arguments) override {
    // A driver may compile at the launch.
    require_process_alive("opencl", "launch a kernel");
    const auto turn = take_turn();
    static_cast<const Executable&>(kernel).launch(grid, arguments);
  }

  /// A driver may grant more than the device has, and fail when it is all used at once.
  void* allocate(std::int64_t bytes) override {
    const auto turn = take_turn();
    if (bytes > traits().memory_bytes - allocated_bytes_) return nullptr;
    Owned<cl_mem> buffer = queue_.try_allocate(bytes);
    if (buffer) allocated_bytes_ += bytes;
    return buffer.release();
  }

  void release(void* allocation, std::int64_t bytes) noexcept override {
    const auto turn = take_turn();
    Release()(static_cast<cl_mem>(allocation));
    allocated_bytes_ -= bytes;
  }

  void recycle(Range /*range*/) override { queue_.context(); }

  void check_borrowed(const void* /*pointer*/, std::int64_t /*bytes*/) override {
    fail<InvalidArgument>(
        "borrow: kernels on {} cannot reach an application's pointers; copy the data into a new "
        "buffer",
        queue_.name());
  }

  void write(Range to, const void* from) override {
    const auto turn = take_turn();
    queue_.write(to, from);
  }

  void read(void* to, Range from) override {
    const auto turn = take_turn();
    queue_.read(to, from);
  }

  void copy(Range to, Range from) override {
    const auto turn = take_turn();
    queue_.copy(to, from);
  }

  void zero(Range range) override {
    const auto turn = take_turn();
    queue_.zero(range);
  }

  void synchronize() override {
    const auto turn = take_turn();
    queue_.finish();
  }

 private:
  /// Oclgrind must be called by one thread at a time.
  [[nodiscard]] std::unique_lock<std::mutex> take_turn() const {
    static std::mutex turns;
    if (hardware_.kind != Hardware::Kind::Simulator) return {};
    return std::unique_lock(turns);
  }

  Code translate(const ir::Function& kernel, const backend::CompileOptions& options,
                 bool is_serial) {
    if (is_serial && settings::debug(DebugLevel::Compilations)) {
      fmt::print(stderr,
                 "lanefuse: {}: the driver cannot run the groups of {}, so one item does each\n",
                 queue_.name(), kernel.name);
    }
    Code code = to_source(kernel, hardware_, probes_, options, is_serial);
    if (settings::debug(DebugLevel::Source)) fmt::print(stderr, "{}\n", code.source);
    return code;
  }

  Program build(const ir::Function& kernel, const Code& code) {
    return Program::build(queue_, kernel.name, code.source, code.build_options);
  }

  Program program_for(const ir::Function& kernel, const Code& code) {
    {
      const std::scoped_lock lock(mutex_);
      auto built = fresh_.extract(code.build_options + code.source);
      if (built) return std::move(built.mapped());
    }
    if (code.binary.empty()) return build(kernel, code);
    return Program::load(queue_, kernel.name, code.binary, code.build_options);
  }

  const Hardware& hardware_;
  Queue queue_;
  Probes probes_;
  std::atomic<std::int64_t> allocated_bytes_ = 0;
  std::mutex mutex_;
  /// Built and not yet loaded: a driver may be slow to take back its own binary, or refuse it.
  std::multimap<std::string, Program> fresh_;
};

/// Whether there is such a device and it is a better default than `cpu`: a GPU that has every type.
bool outranks_cpu(int index) {
  try {
    if (has_only_pocl() || index >= std::ssize(survey())) return false;
  } catch (const DeviceUnavailable&) {
    return false;
  }
  const Hardware& hardware = survey()[index].hardware;
  return hardware.kind == Hardware::Kind::Gpu && hardware.traits.has_float64;
}

}  // namespace

std::unique_ptr<backend::Device> open_opencl(int index, std::shared_ptr<backend::Memo> memo) {
  const std::vector<Found>& found = survey();
  if (found.empty()) fail<DeviceUnavailable>("no driver of OpenCL 1.1 or later offers a device");
  if (index >= std::ssize(found)) {
    fail<DeviceUnavailable>("the OpenCL drivers offer {} device{}", found.size(),
                            found.size() == 1 ? "" : "s");
  }
  watch_for_exit();
  return std::make_unique<OpenClDevice>(found[index], index, std::move(memo));
}

backend::Kinds kinds() {
  return {{.name = "opencl",
           .is_numbered = true,
           .open = [](const auto& request) { return open_opencl(request.index, request.memo); },
           .toolchain = toolchain,
           .keeps_its_rank = outranks_cpu}};
}

}  // namespace lanefuse::opencl
