#include <algorithm>

#include <fmt/ranges.h>

#include "fusion/plan.hpp"
#include "runtime/context.hpp"

namespace lanefuse::fusion {

using namespace templates;

namespace {

std::string in_units(std::int64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (size >= 1e9) return fmt::format("{:.2f} GB", size / 1e9);
  if (size >= 1e6) return fmt::format("{:.1f} MB", size / 1e6);
  if (size >= 1e3) return fmt::format("{:.1f} kB", size / 1e3);
  return fmt::format("{} B", bytes);
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// Words in order of first appearance, with repeats counted: "add x3, tanh".
class Tally {
 public:
  void add(const std::string& word) {
    auto found = std::ranges::find(entries_, word, &Entry::first);
    if (found == entries_.end()) found = entries_.insert(found, {word, 0});
    ++found->second;
  }

  [[nodiscard]] std::string line(std::string_view heading) const {
    if (entries_.empty()) return "";
    std::vector<std::string> words;
    words.reserve(entries_.size());
    for (const auto& [word, count] : entries_) {
      words.push_back(count == 1 ? word : fmt::format("{} x{}", word, count));
    }
    return fmt::format("  {:<9}{}\n", heading, fmt::join(words, ", "));
  }

 private:
  using Entry = std::pair<std::string, int>;
  std::vector<Entry> entries_;
};

std::string extents(const FusedKernel& kernel, bool reduced) {
  std::vector<std::int64_t> list;
  for (const Dimension& dimension : kernel.dimensions) {
    if (dimension.reduced == reduced) list.push_back(dimension.extent);
  }
  return fmt::format("{}", fmt::join(list, " x "));
}

std::string headline(const Task& task) {
  if (task.product) return fusion::headline(*task.product);
  const Instance& first = task.launches.front();
  const FusedKernel& kernel = first.kernel;
  std::string text = fmt::format("{} over {}", first.name(), extents(kernel, false));
  if (!kernel.reductions.empty()) text += ", reducing " + extents(kernel, true);
  if (first.schedule.structure.walk == Walk::Tiled) text += ", tiled";
  if (kernel.in_place) text += ", in place";
  if (task.launches.size() > 1) {
    text += fmt::format(", then a merge of {} partial totals", first.schedule.sizes.splits);
  }
  return text;
}

std::string name_of(const Slot& slot) {
  return fmt::format("{}{}", to_string(slot.type), to_string(slot.shape));
}

struct Summary {
  Tally reads;
  Tally operations;
  Tally writes;
  std::int64_t bytes = 0;

  /// Partial totals count towards the bytes but are not listed.
  void add(const Plan& plan, const FusedKernel& kernel, const Stage& stage, bool listed) {
    for (const Step& step : stage) {
      if (step.is_access()) bytes += kernel.footprint(stage, step);
      if (!listed) continue;
      if (step.kind == Step::Kind::Call) operations.add(step.function->name());
      if (step.kind == Step::Kind::Coordinate) operations.add("take");
      if (step.is_access()) {
        (step.kind == Step::Kind::Load ? reads : writes).add(name_of(plan.slots[step.source]));
      }
    }
  }
};

Summary summarise(const Plan& plan, const Task& task) {
  Summary summary;
  if (task.product) {
    const auto [left, right, result] = task.product->slots;
    summary.reads.add(name_of(plan.slots[left]));
    summary.reads.add(name_of(plan.slots[right]));
    summary.writes.add(name_of(plan.slots[result]));
    summary.bytes = bytes_moved(*task.product);
  }
  for (const Instance& launch : task.launches) {
    const bool is_first = &launch == &task.launches.front();
    summary.add(plan, launch.kernel, launch.kernel.main, is_first);
    for (const Reduction& reduction : launch.kernel.reductions) {
      if (is_first) summary.operations.add(reduction.reducer->name);
    }
    summary.add(plan, launch.kernel, launch.kernel.epilogue, &launch == &task.launches.back());
  }
  return summary;
}

}  // namespace

std::string explain(const Plan& plan) {
  std::string text;
  std::size_t kernels = 0;
  std::int64_t bytes = 0;
  for (std::size_t number = 0; number < plan.tasks.size(); ++number) {
    const Task& task = plan.tasks[number];
    if (task.launches.empty() && !task.product) {
      text += fmt::format(
          "kernel {}: not needed, as it would copy an array that nothing else holds\n", number + 1);
      continue;
    }
    const Summary summary = summarise(plan, task);
    text += fmt::format("kernel {}: {}; {}\n{}{}{}", number + 1, headline(task),
                        in_units(summary.bytes), summary.reads.line("reads"),
                        summary.operations.line("computes"), summary.writes.line("writes"));
    if (number > 0) text += fmt::format("  separate because {}\n", task.reason);
    ++kernels;
    bytes += summary.bytes;
  }
  return fmt::format("{} on {}, moving {}\n{}", counted(kernels, "kernel"), plan.context->name(),
                     in_units(bytes), text);
}

}  // namespace lanefuse::fusion
