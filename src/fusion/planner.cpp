#include <algorithm>
#include <bit>
#include <map>

#include "fusion/lifetimes.hpp"
#include "fusion/lower.hpp"
#include "fusion/plan.hpp"
#include "fusion/retention.hpp"
#include "runtime/context.hpp"

namespace lanefuse::fusion {

using namespace graph;

namespace {

constexpr int max_alignment = 64;
/// Keeps a kernel's compilation short. It is halved while a kernel has too many arguments.
constexpr int max_kernel_size = 640;

struct Request {
  std::span<const Value> roots;
  std::span<const Value> placeholders;
  std::span<const ArgumentKind> arguments;
  const Options& options;
  bool is_replay = false;
};

class Planner {
 public:
  Planner(const Request& request, const Topology& graph, const Retention& retention)
      : request_(request),
        graph_(graph),
        retention_(retention),
        context_(request.roots.front().context()),
        plan_{.context = &context_, .options = request.options},
        argument_of_(graph.size(), -1),
        alias_of_(graph.size(), -1),
        first_slot_(graph.size(), -1) {
    for (const Value& placeholder : request.placeholders) {
      const int slot = add_slot(placeholder.dtype(), placeholder.shape());
      if (const int number = graph.find(*placeholder.node); number >= 0)
        argument_of_[number] = slot;
    }
  }

  /// Empty if a kernel has more arguments than the device allows.
  std::optional<Plan> run(int size_limit) {
    const ProductOperands products(graph_, [&](int number, int result) {
      const bool is_scalar = argument_of_[number] >= 0 && !is_array_argument(number);
      return is_scalar ? std::nullopt : std::optional(own_layout(number, result));
    });
    partition_ = search(graph_, choose_stores(products), {request_.options.fusion, size_limit});
    for (int number = 0; number < graph_.size(); ++number) {
      // The search may have stored a view to keep a kernel small.
      if (partition_.stored[number]) alias_of_[number] = -1;
    }
    std::vector<templates::FusedKernel> kernels = lower_groups(products);
    if (request_.is_replay) {
      for (const Value& root : request_.roots) {
        plan_.outputs.push_back(location(graph_.find(*root.node), root.result));
      }
    }
    if (!request_.is_replay) add_deliveries();
    reuse_memory(plan_, kernels, expendable_slots());
    if (!instantiate(kernels)) return std::nullopt;
    assign_lifetimes(plan_, static_cast<int>(request_.arguments.size()));
    return std::move(plan_);
  }

 private:
  [[nodiscard]] Node& node(int number) const { return graph_[number].node(); }

  [[nodiscard]] bool is_pending_view(int number) const {
    return !node(number).is_evaluated() && (node(number).is<View>() || node(number).is<Reshape>());
  }

  /// A wanted view needs no kernel of its own if what it views is in memory, or should be.
  std::vector<bool> choose_stores(const ProductOperands& products) {
    std::vector<bool> must_store(graph_.size());
    products.require_stores(must_store);
    std::vector<int> base_of(graph_.size());
    for (int number = 0; number < graph_.size(); ++number) {
      const bool is_view = is_pending_view(number);
      base_of[number] = is_view ? base_of[graph_[number].inputs.front()] : number;
      const bool is_held_view = is_view && graph_[number].is_held && !request_.is_replay;
      if (!retention_.wanted[number] && !is_held_view) continue;
      const int base = base_of[number];
      const bool in_memory = node(base).is_evaluated() || is_array_argument(base);
      const bool stored_anyway = in_memory || must_store[base] || is_assembled(node(base));
      const bool worth_storing =
          retention_.wanted[number] && argument_of_[base] < 0 &&
          (node(base).is<Reduce>() || node(base).bytes() < node(number).bytes());
      if (is_view && (stored_anyway || worth_storing) && strided_layout(number, base)) {
        alias_of_[number] = base;
        must_store[base] = !in_memory;
      } else if (retention_.wanted[number] && argument_of_[number] < 0) {
        must_store[number] = true;
        base_of[number] = number;
      }
    }
    return must_store;
  }

  [[nodiscard]] bool is_array_argument(int number) const {
    return argument_of_[number] >= 0 && !request_.arguments[argument_of_[number]].is_scalar;
  }

  [[nodiscard]] Layout own_layout(int number, int result) const {
    if (node(number).is_evaluated()) return node(number).storage(result).layout;
    if (is_array_argument(number))
      return {.strides = request_.arguments[argument_of_[number]].strides};
    return dense_layout(node(number).shape);
  }

  struct Strided {
    int result = 0;
    Layout layout;
  };

  /// A chain of views as a layout over one result of `base`.
  [[nodiscard]] std::optional<Strided> strided_layout(int number, int base) const {
    std::vector<int> chain;
    for (int at = number; at != base; at = graph_[at].inputs.front()) chain.push_back(at);
    const int result = node(chain.back()).inputs().front().result;
    std::optional<Layout> layout = own_layout(base, result);
    for (auto view = chain.rbegin(); layout && view != chain.rend(); ++view) {
      layout = layout_through(node(*view), *layout);
    }
    if (!layout) return std::nullopt;
    return Strided{result, std::move(*layout)};
  }

  int add_slot(DType type, Shape shape) {
    plan_.slots.push_back({element_count(shape) * itemsize(type), type, std::move(shape)});
    plan_.bindings.emplace_back();
    return static_cast<int>(plan_.slots.size()) - 1;
  }

  Residence residence(int number, int result) {
    const Node& current = node(number);
    Residence home{.layout = own_layout(number, result), .alignment = max_alignment};
    if (current.is_evaluated()) {
      const runtime::MemoryRef& memory = current.storage(result).memory;
      const auto [known, is_new] = slot_of_memory_.try_emplace(memory.get());
      if (is_new) {
        known->second = add_slot(current.types[result], current.shape);
        plan_.slots.back().bytes = memory->range.bytes;
        plan_.bindings.back().memory = memory;
      }
      home.slot = known->second;
      home.alignment = alignment_of(*memory, 0);
    } else if (argument_of_[number] >= 0) {
      home.slot = argument_of_[number];
      home.alignment = request_.arguments[home.slot].alignment;
      home.is_scalar = request_.arguments[home.slot].is_scalar;
    } else {
      home.slot = own_slot(number) + result;
    }
    return home;
  }

  int own_slot(int number) {
    if (first_slot_[number] < 0) {
      first_slot_[number] = static_cast<int>(plan_.slots.size());
      for (const DType type : node(number).types) add_slot(type, node(number).shape);
      partition_.stored[number] = true;
    }
    return first_slot_[number];
  }

  Location location(int number, int result) {
    if (const int base = alias_of_[number]; base >= 0) {
      Strided view = *strided_layout(number, base);
      return {residence(base, view.result).slot, std::move(view.layout)};
    }
    Residence home = residence(number, result);
    return {home.slot, std::move(home.layout)};
  }

  /// Last to first, since a reduction is only stored if a later kernel turns out to read it.
  std::vector<templates::FusedKernel> lower_groups(const ProductOperands& products) {
    const auto locate = [&](int number, int result) { return residence(number, result); };
    std::vector<templates::FusedKernel> kernels(partition_.groups.size());
    plan_.tasks.resize(kernels.size());
    for (int group = static_cast<int>(kernels.size()) - 1; group >= 0; --group) {
      if (const int product = partition_.groups[group].product; product >= 0) {
        plan_.tasks[group].product = products.task(product, locate);
      } else {
        kernels[group] = lower(graph_, partition_, group, locate);
      }
      plan_.tasks[group].reason = partition_.groups[group].reason;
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
        const int slot = existing_slot(number, result);
        if (slot < 0) continue;
        ++owners_here[slot];
        if (survives[number]) expendable[slot] = false;
      }
    }
    for (std::size_t slot = 0; slot < expendable.size(); ++slot) {
      const runtime::MemoryRef& memory = plan_.bindings[slot].memory;
      if (memory &&
          (request_.is_replay || memory->borrowed || memory.use_count() != owners_here[slot] + 1)) {
        expendable[slot] = false;
      }
    }
    return expendable;
  }

  [[nodiscard]] int existing_slot(int number, int result) const {
    if (!node(number).is_evaluated())
      return first_slot_[number] < 0 ? -1 : first_slot_[number] + result;
    const auto known = slot_of_memory_.find(node(number).storage(result).memory.get());
    return known == slot_of_memory_.end() ? -1 : known->second;
  }

  /// Every stored node gets its storage as soon as it exists, so that running out of memory later
  /// loses nothing.
  void add_deliveries() {
    for (int number = 0; number < graph_.size(); ++number) {
      if (!partition_.stored[number] && alias_of_[number] < 0) continue;
      Delivery delivery{.node = *graph_[number].reference};
      for (int result = 0; result < std::ssize(node(number).types); ++result) {
        delivery.results.push_back(location(number, result));
      }
      const int task = partition_.group_of[alias_of_[number] < 0 ? number : alias_of_[number]];
      (task < 0 ? plan_.deliveries : plan_.tasks[task].deliveries).push_back(std::move(delivery));
    }
    for (const int number : retention_.passed_over) {
      plan_.passed_over.push_back(*graph_[number].reference);
    }
  }

  bool instantiate(std::vector<templates::FusedKernel>& kernels) {
    const backend::Traits& traits = context_.traits();
    for (std::size_t task = 0; task < kernels.size(); ++task) {
      if (kernels[task].main.empty()) continue;
      plan_.tasks[task].launches = templates::instantiate(
          std::move(kernels[task]), traits,
          [&](DType type, std::int64_t count) { return add_slot(type, {count}); });
      for (templates::Instance& launch : plan_.tasks[task].launches) {
        bind(launch, traits);
        if (launch.argument_bytes() > traits.max_argument_bytes) return false;
      }
    }
    return true;
  }

  const Request& request_;
  const Topology& graph_;
  const Retention& retention_;
  runtime::Context& context_;
  Plan plan_;
  Partition partition_;
  /// By node, or -1: the argument that it stands for, the node whose memory it will share, and the
  /// slot of its first result.
  std::vector<int> argument_of_;
  std::vector<int> alias_of_;
  std::vector<int> first_slot_;
  std::map<const runtime::Memory*, int> slot_of_memory_;
};

Plan make_plan(const Request& request) {
  const Topology graph(request.roots);
  const Retention retention = request.is_replay ? roots_only(graph) : roots_and_held(graph);
  for (int size_limit = max_kernel_size; size_limit >= 4; size_limit /= 2) {
    if (std::optional<Plan> plan = Planner(request, graph, retention).run(size_limit)) {
      return std::move(*plan);
    }
  }
  fail<CompileError>(
      "one operation needs more than the {} bytes of kernel arguments that {} allows",
      request.roots.front().context().traits().max_argument_bytes,
      request.roots.front().context().name());
}

}  // namespace

int alignment_of(const runtime::Memory& memory, std::int64_t offset) {
  const auto base = memory.borrowed ? reinterpret_cast<std::uintptr_t>(memory.range.allocation) : 0;
  const std::uint64_t address = base + memory.range.offset + offset;
  return 1 << std::countr_zero(address | max_alignment);
}

Plan plan_evaluation(std::span<const Value> roots, const Options& options) {
  return make_plan({.roots = roots, .options = options});
}

Plan plan_replay(std::span<const Value> roots, std::span<const Value> placeholders,
                 std::span<const ArgumentKind> arguments, const Options& options) {
  return make_plan({roots, placeholders, arguments, options, true});
}

}  // namespace lanefuse::fusion
