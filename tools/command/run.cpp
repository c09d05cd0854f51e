#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <map>
#include <memory>
#include <set>

#include <lanefuse/vc4.hpp>

#include "file_buffer.hpp"
#include "messages.hpp"
#include "staged_file.hpp"
#include "supervisor.hpp"

namespace command {

namespace {

using Clock = std::chrono::steady_clock;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

void print_stats(const lf::Device& device, double compile_ms, double run_ms) {
  fmt::print(R"({{"compile_ms": {:.3f}, "run_ms": {:.3f})", compile_ms, run_ms);
  if (const std::optional<lf::QpuStats> qpus = lf::qpu_stats(device)) {
    fmt::print(R"(, "instructions": {}, "cycles": {}, "dma_loads": {}, "dma_stores": {})",
               qpus->instructions, qpus->cycles, qpus->dma_loads, qpus->dma_stores);
    fmt::print(R"(, "tmu_loads": {})", qpus->tmu_loads);
  }
  fmt::print("}}\n");
}

/// Adds `context` to the complaints of `work` about its usage.
template <class Work>
auto about(std::string_view context, const Work& work) {
  try {
    return work();
  } catch (const lf::InvalidArgument& error) {
    wrong_usage("{}: {}", context, error.what());
  }
}

/// A command line, read. Its results wait beside their destinations until `commit`.
class Run {
 public:
  explicit Run(const RunOptions& options)
      : options_(options),
        grid_{parse_extents("--global", options.global), parse_extents("--local", options.local),
              parse_extents("--offset", options.offset)} {
    if (options.global.empty()) wrong_usage("--global needs a number of work-items");
    for (std::size_t i = 0; i < options.arguments.size(); ++i) {
      try {
        arguments_.emplace_back(parse_argument(options.arguments[i]));
        stage_result(i);
      } catch (const lf::InvalidArgument& error) {
        // The complaint waits until the parameter's name is known.
        complaints_.emplace(i, error.what());
        arguments_.resize(i + 1, BufferArgument());
      }
    }
  }

  void execute(volatile bool& has_launched) const {
    // An unknown name is wrong usage, which an absent device is not.
    if (!options_.device.empty()) lf::options_for(options_.device);
    const lf::Device device =
        options_.device.empty() ? lf::default_device() : lf::device(options_.device);

    const Clock::time_point compile_start = Clock::now();
    const lf::ProgramKernel kernel =
        choose_kernel(load_program(options_.source, lf::options_for(device)), options_.source);
    kernel.prepare(device);
    const double compile_ms = milliseconds_since(compile_start);

    std::map<std::size_t, FileBuffer> buffers;
    const std::vector<lf::KernelArgument> arguments = bind(kernel, device, buffers);
    device.synchronize();
    has_launched = true;
    const Clock::time_point run_start = Clock::now();
    launch(kernel, device, arguments);
    const double run_ms = milliseconds_since(run_start);

    for (const auto& [index, file] : results_) save(buffers.at(index), *file, index);
    if (options_.stats) print_stats(device, compile_ms, run_ms);
  }

  void commit() const {
    std::set<const StagedFile*> done;
    for (const auto& [index, file] : results_) {
      if (done.insert(file.get()).second) file->commit();
    }
  }

 private:
  void stage_result(std::size_t index) {
    const auto* buffer = std::get_if<BufferArgument>(&arguments_[index]);
    if (buffer == nullptr || buffer->result.path.empty()) return;
    auto file = std::make_shared<const StagedFile>(buffer->result.path);
    for (const auto& [other, earlier] : results_) {
      if (earlier->destination() != file->destination()) continue;
      const std::string& member = result_of(other).member;
      if (member.empty() || buffer->result.member.empty() || member == buffer->result.member) {
        wrong_usage("argument {} is saved to the same {}", other + 1,
                    member.empty() ? "file" : "array");
      }
      file = earlier;
    }
    results_.emplace(index, std::move(file));
  }

  [[nodiscard]] const Place& result_of(std::size_t index) const {
    return std::get<BufferArgument>(arguments_[index]).result;
  }

  std::vector<lf::KernelArgument> bind(const lf::ProgramKernel& kernel, const lf::Device& device,
                                       std::map<std::size_t, FileBuffer>& buffers) const {
    const std::vector<lf::KernelParameter> parameters = kernel.parameters();
    // With the wrong count no file is read, and the launch says what is due.
    std::vector<lf::KernelArgument> bound(arguments_.size(), nullptr);
    if (bound.size() != parameters.size()) return bound;
    for (std::size_t i = 0; i < bound.size(); ++i) {
      const std::string context =
          fmt::format("'{}', the argument for '{}'", options_.arguments[i], parameters[i].name);
      bound[i] = about(context, [&] {
        if (complaints_.contains(i)) throw lf::InvalidArgument(complaints_.at(i));
        if (const auto* ready = std::get_if<lf::KernelArgument>(&arguments_[i])) return *ready;
        const auto& wanted = std::get<BufferArgument>(arguments_[i]);
        return buffers.try_emplace(i, wanted, parameters[i], device)
            .first->second.as_argument(parameters[i]);
      });
    }
    return bound;
  }

  void launch(const lf::ProgramKernel& kernel, const lf::Device& device,
              const std::vector<lf::KernelArgument>& arguments) const {
    try {
      kernel.launch(device, grid_, arguments);
      device.synchronize();
    } catch (const lf::InvalidArgument& error) {
      std::string message = error.what();
      for (const char* name : {"global", "local", "offset"}) {
        message = replace_all(message, fmt::format(" .{}", name), fmt::format(" --{}", name));
      }
      throw lf::InvalidArgument(message);
    }
  }

  void save(const FileBuffer& buffer, const StagedFile& file, std::size_t index) const {
    const auto renamed = [&](const lf::Error& error) {
      return replace_all(error.what(), file.path().native(), result_of(index).path);
    };
    try {
      buffer.save(file, result_of(index).member);
    } catch (const lf::InvalidArgument& error) {
      throw lf::InvalidArgument(renamed(error));
    } catch (const lf::IoError& error) {
      throw lf::IoError(renamed(error), error.code);
    }
  }

  const RunOptions& options_;
  lf::LaunchOptions grid_;
  std::vector<Argument> arguments_;
  /// Both by the argument's position.
  std::map<std::size_t, std::string> complaints_;
  /// The arrays of one archive share a file.
  std::map<std::size_t, std::shared_ptr<const StagedFile>> results_;
};

Ending run_to_its_end(const RunOptions& options) {
  const Run run(options);
  const Ending ending = supervise([&](volatile bool& has_launched) { run.execute(has_launched); });
  if (ending.status == Success) run.commit();
  return ending;
}

}  // namespace

Status run(const RunOptions& options) {
  const auto [status, signal, had_launched] = run_to_its_end(options);
  if (signal == 0) return status;
  constexpr std::array crashes = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
  if (signal == SIGKILL) {
    print_error("the run was killed, perhaps for lack of memory");
  } else if (std::ranges::count(crashes, signal) == 0) {
    // A shell expects an interrupted command to die of the same signal.
    std::raise(signal);
  } else if (had_launched) {
    print_error(fmt::format(
        "the kernel of {} crashed ({}); run it with --device check to find the faulty line",
        options.source.file, strsignal(signal)));
  } else {
    print_error(fmt::format("Lanefuse itself crashed ({}) before the kernel of {} could run",
                            strsignal(signal), options.source.file));
  }
  return Failure;
}

}  // namespace command
