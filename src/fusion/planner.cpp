#include <algorithm>

#include "fusion/candidate.hpp"
#include "fusion/homes.hpp"
#include "fusion/lifetimes.hpp"
#include "fusion/retention.hpp"
#include "runtime/context.hpp"

namespace lanefuse::fusion {

using namespace graph;

namespace {

/// Keeps a kernel's compilation short. It is halved while a kernel has too many arguments.
constexpr int max_kernel_size = 640;
constexpr int min_kernel_size = 5;

struct Request {
  const Topology& graph;
  /// These three are only for a replay.
  std::span<const Value> roots;
  std::span<const Value> placeholders;
  std::span<const ArgumentKind> arguments;
  const Options& options;
  bool is_replay = false;
};

class Planner {
 public:
  Planner(const Request& request, const Retention& retention)
      : request_(request),
        graph_(request.graph),
        retention_(retention),
        plan_{.context = &node(0).context, .options = request.options},
        homes_(graph_, request.placeholders, request.arguments, plan_.slots),
        alias_of_(graph_.size(), -1) {}

  /// Empty if a kernel has more arguments than the device allows.
  std::optional<Plan> run(int size_limit) {
    const ProductOperands products(graph_, [&](int number, int result) {
      const bool is_scalar = homes_.is_argument(number) && !homes_.is_array_argument(number);
      return is_scalar ? std::nullopt : std::optional(homes_.own_layout(number, result));
    });
    const auto locate = [&](int number, int result) { return homes_.residence(number, result); };
    const Cuts cuts = cuts_of_long_concats(graph_);
    const Problem problem{
        graph_,
        plan_.context->traits(),
        {request_.options.fusion, size_limit, plan_.context->traits().local_memory_bytes * 3 / 4},
        products,
        locate,
        cuts};
    const std::vector<bool> must_store = choose_stores(products);
    homes_.inherit_orders(must_store);
    Candidate chosen = best_candidate(problem, must_store);
    partition_ = std::move(chosen.partition);
    for (int number = 0; number < graph_.size(); ++number) {
      // The search may have stored a view to keep a kernel small.
      if (partition_.stored[number]) alias_of_[number] = -1;
    }
    std::vector<templates::FusedKernel> kernels = add_tasks(chosen.units);
    for (const Value& root : request_.roots) {
      plan_.outputs.push_back(location(graph_.find(*root.node), root.result));
    }
    if (!request_.is_replay) add_deliveries();
    reuse_memory(plan_, kernels, expendable_slots());
    if (!instantiate(kernels, size_limit > min_kernel_size)) return std::nullopt;
    assign_lifetimes(plan_, static_cast<int>(request_.arguments.size()));
    return std::move(plan_);
  }

 private:
  [[nodiscard]] Node& node(int number) const { return graph_[number].node(); }

  /// A wanted view needs no kernel of its own if what it views is in memory, or should be.
  std::vector<bool> choose_stores(const ProductOperands& products) {
    std::vector<bool> must_store(graph_.size());
    products.require_stores(must_store);
    std::vector<int> base_of(graph_.size());
    for (int number = 0; number < graph_.size(); ++number) {
      const bool is_view = is_pending_view(node(number));
      base_of[number] = is_view ? base_of[graph_[number].inputs.front()] : number;
      const bool is_held_view = is_view && graph_[number].is_held && !request_.is_replay;
      if (!retention_.wanted[number] && !is_held_view) continue;
      const int base = base_of[number];
      const bool in_memory = node(base).is_evaluated() || homes_.is_array_argument(base);
      const bool stored_anyway = in_memory || must_store[base] || is_assembled(node(base)) ||
                                 node(base).is<Histogram>() || node(base).is<Sort>();
      const bool worth_storing =
          retention_.wanted[number] && !homes_.is_argument(base) &&
          (node(base).is<Reduce>() || node(base).bytes() < node(number).bytes() ||
           (node(base).bytes() == node(number).bytes() && is_better_scattered(node(base))));
      if (is_view && (stored_anyway || worth_storing) && homes_.strided_layout(number, base)) {
        alias_of_[number] = base;
        must_store[base] = !in_memory;
      } else if (retention_.wanted[number] && !homes_.is_argument(number)) {
        must_store[number] = true;
        base_of[number] = number;
      }
    }
    return must_store;
  }

  Location location(int number, int result) {
    if (const int base = alias_of_[number]; base >= 0) {
      Homes::Strided view = *homes_.strided_layout(number, base);
      return {homes_.residence(base, view.result).slot, std::move(view.layout)};
    }
    Residence home = homes_.residence(number, result);
    return {home.slot, std::move(home.layout)};
  }

  std::vector<templates::FusedKernel> add_tasks(std::vector<Unit>& units) {
    task_of_group_.resize(partition_.groups.size());
    for (int task = 0; task < std::ssize(units); ++task) {
      for (const int group : units[task].groups) task_of_group_[group] = task;
    }
    std::vector<templates::FusedKernel> kernels;
    kernels.reserve(units.size());
    for (Unit& unit : units) {
      const Reason& reason = partition_.groups[unit.groups.front()].reason;
      std::string text = reason.group < 0 ? reason.text
                                          : fmt::format(fmt::runtime(reason.text),
                                                        task_of_group_[reason.group] + 1);
      if (!unit.refusal.empty()) text += "; they share no row kernel because " + unit.refusal;
      plan_.tasks.push_back({.product = std::move(unit.product), .reason = std::move(text)});
      kernels.push_back(std::move(unit.kernel));
    }
    return kernels;
  }

  std::vector<bool> expendable_slots() {
    std::vector<bool> survives = survivors(graph_, partition_.stored);
    for (const int base : alias_of_) {
      if (base >= 0) survives[base] = true;
    }
    std::vector<bool> expendable(plan_.slots.size(), true);
    std::fill_n(expendable.begin(), request_.arguments.size(), false);
    std::vector<int> owners_here(plan_.slots.size());
    for (int number = 0; number < graph_.size(); ++number) {
      for (int result = 0; result < std::ssize(node(number).types); ++result) {
        const int slot = homes_.existing_slot(number, result);
        if (slot < 0) continue;
        ++owners_here[slot];
        if (survives[number]) expendable[slot] = false;
      }
    }
    for (std::size_t slot = 0; slot < expendable.size(); ++slot) {
      const Slot& input = plan_.slots[slot];
      if (input.node < 0 || input.is_scalar) continue;
      const runtime::MemoryRef& memory = node(input.node).storage(input.result).memory;
      if (request_.is_replay || memory->borrowed || memory.use_count() != owners_here[slot]) {
        expendable[slot] = false;
      }
    }
    return expendable;
  }

  /// Every stored node gets its storage as soon as it exists, so that running out of memory later
  /// loses nothing.
  void add_deliveries() {
    for (int number = 0; number < graph_.size(); ++number) {
      if (!partition_.stored[number] && alias_of_[number] < 0) continue;
      Delivery delivery{.node = number};
      for (int result = 0; result < std::ssize(node(number).types); ++result) {
        delivery.results.push_back(location(number, result));
      }
      const int group = partition_.group_of[alias_of_[number] < 0 ? number : alias_of_[number]];
      (group < 0 ? plan_.deliveries : plan_.tasks[task_of_group_[group]].deliveries)
          .push_back(std::move(delivery));
    }
    plan_.passed_over = retention_.passed_over;
  }

  bool instantiate(std::vector<templates::FusedKernel>& kernels, bool may_shrink) {
    const backend::Traits& traits = plan_.context->traits();
    for (std::size_t task = 0; task < kernels.size(); ++task) {
      if (kernels[task].main.empty()) continue;
      plan_.tasks[task].launches = templates::instantiate(
          std::move(kernels[task]), traits,
          [&](DType type, std::int64_t count) { return homes_.add_slot(type, {count}); });
      for (templates::Instance& launch : plan_.tasks[task].launches) {
        bind(launch, traits);
        if (may_shrink && launch.argument_bytes() > traits.max_argument_bytes) return false;
      }
    }
    return true;
  }

  const Request& request_;
  const Topology& graph_;
  const Retention& retention_;
  Plan plan_;
  Homes homes_;
  Partition partition_;
  /// By node: the node whose memory it will share, or -1.
  std::vector<int> alias_of_;
  std::vector<int> task_of_group_;
};

Plan make_plan(const Request& request) {
  const Topology& graph = request.graph;
  const Retention retention = request.is_replay ? roots_only(graph) : roots_and_held(graph);
  // If one operation has too many arguments, it is for the device to pass them or to refuse.
  for (int size_limit = max_kernel_size;; size_limit /= 2) {
    if (std::optional<Plan> plan = Planner(request, retention).run(size_limit))
      return std::move(*plan);
  }
}

}  // namespace

Plan plan_evaluation(const Topology& graph, const Options& options) {
  return make_plan({.graph = graph, .options = options});
}

Plan plan_replay(const Topology& graph, std::span<const Value> roots,
                 std::span<const Value> placeholders, std::span<const ArgumentKind> arguments,
                 const Options& options) {
  return make_plan({graph, roots, placeholders, arguments, options, true});
}

}  // namespace lanefuse::fusion
