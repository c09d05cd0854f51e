#include "fusion/explain.hpp"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "runtime/context.hpp"
#include "templates/cost.hpp"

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

std::string row_headline(const Instance& launch) {
  const FusedKernel& kernel = launch.kernel;
  const Structure& structure = launch.schedule.structure;
  // The Outer template is this one over the entries of a sparse matrix, each a row of the factors.
  const bool is_outer =
      kernel.rank() > 1 && std::ranges::count(kernel.main, Step::Kind::Position, &Step::kind) > 0;
  const std::int64_t rows = kernel.dimensions.front().extent;
  std::string text =
      is_outer ? fmt::format("outer over {} entries", rows) : "row over " + counted(rows, "row");
  for (int d = 1; d < kernel.rank(); ++d) {
    const templates::Sweep& sweep = structure.sweeps[d];
    text += fmt::format("{} {} {}", d == 1 ? " of" : " and", kernel.dimensions[d].extent,
                        sweep.is_resident() ? "in registers"
                        : sweep.held > 0    ? "in local memory"
                                            : "streamed");
  }
  text += fmt::format(", {} to each", counted(structure.team_size, "item"));
  return launch.schedule.staged_outputs.empty() ? text : text + ", stores staged";
}

std::string kernel_headline(const Instance& launch) {
  if (launch.routine) return launch.routine->headline;
  const FusedKernel& kernel = launch.kernel;
  const Sizes& sizes = launch.schedule.sizes;
  std::string text = kernel.by_rows
                         ? row_headline(launch)
                         : fmt::format("{} over {}", launch.name(), extents(kernel, false));
  if (!kernel.reductions.empty()) text += ", reducing " + extents(kernel, true);
  if (launch.schedule.structure.walk == Walk::Tiled) text += ", tiled";
  if (kernel.in_place) text += ", in place";
  const bool has_partials = kernel.by_rows ? !kernel.epilogue.empty() : sizes.splits > 1;
  if (has_partials) {
    text += ", then a merge of " +
            counted(kernel.by_rows ? sizes.groups : sizes.splits, "partial total");
  }
  return text;
}

std::string name_of(const Slot& slot) {
  return fmt::format("{}{}", to_string(slot.type), to_string(slot.shape));
}

struct Summary {
  std::string headline;
  std::set<int> reads;
  std::set<int> writes;
  std::set<int> ever_written;
  Tally operations;
  /// Unrolling or a second launch copies a node's step, but it is still one operation.
  std::set<int> nodes;
  std::int64_t bytes = 0;

  void add(const Instance& launch) {
    for (const auto& [slot, moved] : traffic(launch)) {
      bytes += moved.read + moved.written;
      if (moved.written > 0) {
        writes.insert(slot);
        ever_written.insert(slot);
      }
      // What one launch of a task leaves for the next counts towards the bytes but is not listed.
      if (moved.read > 0) writes.erase(slot);
      if (moved.read > 0 && !ever_written.contains(slot)) reads.insert(slot);
    }
    if (!launch.is_auxiliary) headline = kernel_headline(launch);
    for (const Stage* stage : {&launch.kernel.main, &launch.kernel.epilogue}) {
      for (const Step& step : *stage) {
        if (step.kind == Step::Kind::Coordinate) operations.add("take");
        if (step.kind == Step::Kind::Bin)
          operations.add(launch.kernel.histograms[step.source].reducer->name + " by index");
        if (step.is_search()) operations.add("sparse look-up");
        if (step.origin < 0 || !nodes.insert(step.origin).second) continue;
        operations.add(!step.reducer    ? step.function->name()
                       : step.contracts ? "matmul"
                                        : (step.kind == Step::Kind::Scan ? "running " : "") +
                                              step.reducer->name);
      }
      for (const Reduction& reduction : launch.kernel.reductions) {
        if (stage == &launch.kernel.main && !launch.is_auxiliary)
          operations.add(reduction.reducer->name);
      }
    }
  }
};

/// Its headline is empty if the task has nothing to run.
Summary summarise(const Task& task) {
  Summary summary;
  if (task.product) {
    const auto [left, right, result] = task.product->slots;
    summary = {.headline = headline(*task.product),
               .reads = {left, right},
               .writes = {result},
               .bytes = bytes_moved(*task.product)};
  }
  for (const Instance& launch : task.launches) summary.add(launch);
  return summary;
}

std::string slots_line(const Plan& plan, std::string_view heading, const std::set<int>& slots) {
  Tally tally;
  for (const int slot : slots) tally.add(name_of(plan.slots[slot]));
  return tally.line(heading);
}

std::string details(const Task& task, const Summary& summary, std::size_t number) {
  return summary.operations.line("computes") +
         (number > 0 ? fmt::format("  separate because {}\n", task.reason) : "");
}

/// A label of Graphviz, with its lines set flush left.
std::string label_of(std::string_view lines) {
  constexpr std::size_t width = 60;
  std::string label = "\"";
  std::size_t column = 0;
  for (const char letter : lines) {
    const bool ends_line = letter == '\n' || (letter == ' ' && column > width);
    if (letter == '"' || letter == '\\') label += '\\';
    label += ends_line ? "\\l" : std::string(1, letter);
    column = ends_line ? 0 : column + 1;
  }
  return label + '"';
}

}  // namespace

std::string as_text(const Plan& plan) {
  std::string text;
  std::size_t kernels = 0;
  std::int64_t bytes = 0;
  for (std::size_t number = 0; number < plan.tasks.size(); ++number) {
    const Task& task = plan.tasks[number];
    const Summary summary = summarise(task);
    if (summary.headline.empty()) {
      text += fmt::format(
          "kernel {}: not needed, as it would copy an array that nothing else holds\n", number + 1);
      continue;
    }
    text += fmt::format("kernel {}: {}; {}\n{}{}{}", number + 1, summary.headline,
                        in_units(summary.bytes), slots_line(plan, "reads", summary.reads),
                        slots_line(plan, "writes", summary.writes), details(task, summary, number));
    ++kernels;
    bytes += summary.bytes;
  }
  return fmt::format("{} on {}, moving {}\n{}", counted(kernels, "kernel"), plan.context->name(),
                     in_units(bytes), text);
}

std::string as_graphviz(const Plan& plan) {
  std::string text = "digraph plan {\n";
  std::set<int> arrays;
  for (std::size_t number = 0; number < plan.tasks.size(); ++number) {
    const Task& task = plan.tasks[number];
    const Summary summary = summarise(task);
    if (summary.headline.empty()) {
      for (const auto [from, to] : task.handovers) {
        text += fmt::format("  array{} -> array{} [style=dashed];\n", from, to);
        arrays.insert({from, to});
      }
      continue;
    }
    const std::string label = fmt::format("kernel {}: {}; {}\n{}", number + 1, summary.headline,
                                          in_units(summary.bytes), details(task, summary, number));
    text += fmt::format("  kernel{} [shape=box, label={}];\n", number + 1, label_of(label));
    for (const int slot : summary.reads)
      text += fmt::format("  array{} -> kernel{};\n", slot, number + 1);
    for (const int slot : summary.writes)
      text += fmt::format("  kernel{} -> array{};\n", number + 1, slot);
    arrays.insert(summary.reads.begin(), summary.reads.end());
    arrays.insert(summary.writes.begin(), summary.writes.end());
  }
  for (const int slot : arrays) {
    text += fmt::format("  array{} [label={}];\n", slot, label_of(name_of(plan.slots[slot])));
  }
  return text + "}\n";
}

}  // namespace lanefuse::fusion
