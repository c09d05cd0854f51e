#include "devices/vc4/sim/emulator.hpp"

#include <limits>

#include "devices/vc4/sim/fault.hpp"
#include "devices/vc4/sim/floats.hpp"
#include "devices/vc4/sim/qpu.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"
#include "support/settings.hpp"

namespace lanefuse::vc4::sim {

namespace {

/// One job. The QPU that is furthest behind runs next, so whatever they share happens in the order
/// of modelled time, and the same way each time.
class Run {
 public:
  Run(Heap& heap, const Options& options, const Program& program, const Job& job)
      : chip_(heap, job.regions, options), program_(program), kernel_(job.kernel) {
    for (int number = 0; number < std::ssize(job.uniforms); ++number) {
      qpus_.push_back(
          std::make_unique<Qpu>(chip_, program, job.code, number, job.uniforms[number]));
      make_ready(number);
    }
  }

  QpuStats finish() {
    const RoundingTowardsZero rounding;
    std::int64_t budget = chip_.options.instruction_limit;
    int number = 0;
    try {
      while (!ready_.empty()) {
        number = ready_.back().qpu;
        ready_.pop_back();
        run(number, budget);
      }
      if (!waiting_.empty()) report_deadlock();
      check_clean_end();
    } catch (const Fault& found) {
      std::string text = error(number, found.text);
      if (found.source != no_source) text += note(found.source, "it comes from here");
      throw KernelFault(text);
    }
    chip_.stats.instructions = chip_.options.instruction_limit - budget;
    return chip_.stats;
  }

 private:
  struct Ready {
    Time since;
    int qpu;
  };

  void run(int number, std::int64_t& budget) {
    Qpu& qpu = *qpus_[number];
    const Time horizon = ready_.empty() ? std::numeric_limits<Time>::max() : ready_.back().since;
    switch (qpu.run(horizon, budget)) {
      case Qpu::Stop::Waiting: return waiting_.push_back(number);
      case Qpu::Stop::Yielded: return make_ready(number);
      case Qpu::Stop::Signalled: wake(qpu.now()); return make_ready(number);
      case Qpu::Stop::Ended:
        wake(qpu.now());
        chip_.stats.cycles = std::max(chip_.stats.cycles, qpu.now());
    }
  }

  /// Among equals the first to come runs first, so none waits for the mutex for ever.
  void make_ready(int number) {
    const Time now = qpus_[number]->now();
    const auto is_due = [&](const Ready& other) { return other.since <= now; };
    ready_.insert(std::ranges::find_if(ready_, is_due), {now, number});
  }

  void wake(Time time) {
    for (const int number : waiting_) {
      qpus_[number]->wake_at(time);
      make_ready(number);
    }
    waiting_.clear();
  }

  void check_clean_end() const {
    for (int number = 0; number < semaphore_count; ++number) {
      if (const int value = chip_.ordering.semaphore(number); value != 0) {
        fault("the launch leaves semaphore {} at {}, which the next would inherit", number, value);
      }
    }
    if (!chip_.has_interrupted_host)
      fault("the launch ends without interrupting the host, which would wait for ever");
  }

  [[noreturn]] void report_deadlock() {
    std::ranges::sort(waiting_);
    std::string text =
        error(waiting_[0], "deadlock: it waits for " + qpus_[waiting_[0]]->what_it_waits_for());
    for (const int number : std::span(waiting_).subspan(1)) {
      const Qpu& qpu = *qpus_[number];
      text += note(qpu.instruction(),
                   fmt::format("QPU {} waits for {}", number, qpu.what_it_waits_for()));
    }
    throw KernelFault(text);
  }

  [[nodiscard]] std::string error(int number, std::string_view text) const {
    const Source at = qpus_[number]->instruction();
    return fmt::format("{}: error: kernel '{}', QPU {}: {}\n  {}", program_.place(at), kernel_,
                       number, text, program_.quote(at));
  }

  [[nodiscard]] std::string note(Source at, std::string_view text) const {
    return fmt::format("\n{}: note: {}\n  {}", program_.place(at), text, program_.quote(at));
  }

  Chip chip_;
  const Program& program_;
  std::string_view kernel_;
  std::vector<std::unique_ptr<Qpu>> qpus_;
  /// The next to run is last.
  std::vector<Ready> ready_;
  std::vector<int> waiting_;
};

}  // namespace

std::optional<Block> Emulator::allocate(std::uint32_t bytes) {
  if (bytes > Heap::capacity) return std::nullopt;
  // A TMU reads whole words.
  return heap_.allocate(round_up(bytes, word_bytes));
}

const Program& Emulator::program_of(const std::shared_ptr<const Binary>& binary) {
  if (const auto known = programs_.find(binary); known != programs_.end()) return known->second;
  std::erase_if(programs_, [](const auto& entry) { return entry.first.expired(); });
  return programs_.try_emplace(binary, *binary).first->second;
}

void Emulator::run(const Job& job) {
  ensure(!job.binary->code.empty() && !job.uniforms.empty() && job.uniforms.size() <= qpu_count,
         "a job needs code, and from 1 to 12 QPUs");
  Options options = options_;
  if (options.instruction_limit == 0) options.instruction_limit = settings::check_steps();
  // It is too large for a small thread's stack.
  const QpuStats done =
      std::make_unique<Run>(heap_, options, program_of(job.binary), job)->finish();
  stats_.instructions += done.instructions;
  stats_.cycles += done.cycles;
  stats_.dma_loads += done.dma_loads;
  stats_.dma_stores += done.dma_stores;
  stats_.tmu_loads += done.tmu_loads;
}

}  // namespace lanefuse::vc4::sim
