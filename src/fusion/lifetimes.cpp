#include "fusion/lifetimes.hpp"

#include <algorithm>

namespace lanefuse::fusion {

using templates::FusedKernel;
using templates::Step;

namespace {

/// Overwriting takes another variant of a kernel, which small arrays do not repay.
constexpr std::int64_t min_reused_bytes = 1 << 20;

template <class Visit>
void for_each_access(const FusedKernel& kernel, const Visit& visit) {
  for (const templates::Stage* stage : {&kernel.main, &kernel.epilogue}) {
    for (const Step& step : *stage) {
      if (step.has_pointer() && (stage == &kernel.main || !kernel.by_rows)) visit(step);
    }
  }
  for (const FusedKernel& merge : kernel.merges) {
    for (const Step& step : merge.epilogue) {
      if (step.has_pointer()) visit(step);
    }
  }
  for (const templates::Histogram& histogram : kernel.histograms) {
    for (const FusedKernel& start : histogram.starts) for_each_access(start, visit);
  }
}

bool is_plain_copy(const FusedKernel& kernel) {
  return kernel.main.size() == 2 && kernel.reductions.empty() && kernel.main[0].is_direct_load();
}

/// Whether each element that `store` writes is one that the same item has read, and no other has.
bool can_overwrite(const Plan& plan, const FusedKernel& kernel, const Step& load,
                   const Step& store) {
  if (!load.is_direct_load() || load.form != store.form ||
      itemsize(load.type) != itemsize(store.type) ||
      plan.slots[load.source].bytes != plan.slots[store.source].bytes) {
    return false;
  }
  int accesses = 0;
  for_each_access(kernel,
                  [&](const Step& step) { accesses += step.source == load.source ? 1 : 0; });
  return accesses == 1;
}

}  // namespace

void reuse_memory(Plan& plan, std::vector<FusedKernel>& kernels,
                  const std::vector<bool>& expendable) {
  const int tasks = static_cast<int>(kernels.size());
  std::vector<int> first_use(plan.slots.size(), tasks);
  std::vector<int> last_use(plan.slots.size(), -1);
  for (int task = 0; task < tasks; ++task) {
    const auto use = [&](int slot) {
      first_use[slot] = std::min(first_use[slot], task);
      last_use[slot] = task;
    };
    for_each_access(kernels[task], [&](const Step& step) { use(step.source); });
    if (const auto& product = plan.tasks[task].product) std::ranges::for_each(product->slots, use);
  }
  for (int task = 0; task < tasks; ++task) {
    FusedKernel& kernel = kernels[task];
    const auto is_dying = [&](const Step& load, const Step& store) {
      return load.kind == Step::Kind::Load && expendable[load.source] &&
             last_use[load.source] == task && can_overwrite(plan, kernel, load, store);
    };
    // A later pass along a row may read again what an earlier one would have overwritten.
    if (kernel.by_rows || kernel.sorting) continue;
    std::vector<FusedKernel*> needless;
    for (templates::Histogram& histogram : kernel.histograms) {
      for (FusedKernel& start : histogram.starts) {
        if (is_plain_copy(start) && is_dying(start.main[0], start.main[1]))
          needless.push_back(&start);
      }
    }
    for (FusedKernel* start : needless) {
      plan.tasks[task].handovers.push_back({start->main[0].source, start->main[1].source});
      start->main.clear();
    }
    // So may a later pass over a histogram's inputs.
    if (!kernel.histograms.empty()) continue;
    const bool is_copy = is_plain_copy(kernel);
    for (const Step& store : kernel.main) {
      if (store.kind != Step::Kind::Store || first_use[store.source] != task) continue;
      if (!is_copy && plan.slots[store.source].bytes < min_reused_bytes) continue;
      const auto load = std::ranges::find_if(
          kernel.main, [&](const Step& step) { return is_dying(step, store); });
      if (load == kernel.main.end()) continue;
      plan.tasks[task].handovers.push_back({load->source, store.source});
      last_use[load->source] = -1;
      kernel.in_place = true;
    }
    if (is_copy && kernel.in_place) kernel.main.clear();
  }
}

void assign_lifetimes(Plan& plan, int first_own_slot) {
  const int slots = static_cast<int>(plan.slots.size());
  std::vector<int> last_use(slots, -1);
  for (int number = 0; number < std::ssize(plan.tasks); ++number) {
    Task& task = plan.tasks[number];
    for (const auto [from, to] : task.handovers) last_use[from] = last_use[to] = number;
    const auto use = [&](int slot) {
      if (last_use[slot] < 0 && slot >= first_own_slot && plan.slots[slot].node < 0) {
        task.allocations.push_back(slot);
      }
      last_use[slot] = number;
    };
    for (const templates::Instance& launch : task.launches) {
      for (const templates::Argument& argument : launch.arguments) {
        if (argument.is_pointer) use(argument.slot);
      }
    }
    if (task.product) std::ranges::for_each(task.product->slots, use);
  }
  for (const Location& output : plan.outputs) last_use[output.slot] = -1;
  for (int slot = first_own_slot; slot < slots; ++slot) {
    if (last_use[slot] >= 0) plan.tasks[last_use[slot]].releases.push_back(slot);
  }
}

}  // namespace lanefuse::fusion
