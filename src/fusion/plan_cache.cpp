#include "fusion/plan_cache.hpp"

#include <bit>

#include "fusion/device_state.hpp"
#include "runtime/context.hpp"
#include "support/settings.hpp"

namespace lanefuse::fusion {

using namespace graph;

namespace {

constexpr std::size_t capacity = 256;

class FormWriter {
 public:
  Digest write(const Topology& graph, const Options& options) {
    words_.reserve(12 * graph.size());
    put(options.fusion, options.fast_math);
    for (int number = 0; number < graph.size(); ++number) put_entry(graph[number]);
    for (const Owned& owned : memories_) put((*owned.memory).use_count() == owned.owners);
    return digest(
        {reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(words_[0])});
  }

 private:
  struct Owned {
    const runtime::MemoryRef* memory;
    long owners = 0;
  };

  template <class... Numbers>
  void put(Numbers... numbers) {
    (words_.push_back(static_cast<std::uint64_t>(numbers)), ...);
  }

  void put_list(const auto& numbers) {
    put(numbers.size());
    for (const auto number : numbers) put(number);
  }

  void put_entry(const Topology::Entry& entry) {
    const Node& node = entry.node();
    const bool evaluated = node.is_evaluated();
    put(evaluated, entry.is_root, entry.is_held, !evaluated && node.passed_over,
        evaluated && !node.is<Constant>() ? 0 : node.primitive.index());
    put_list(node.shape);
    put_list(node.types);
    if (evaluated) {
      for (int result = 0; result < std::ssize(node.types); ++result)
        put_storage(node.storage(result));
      return;
    }
    put_list(entry.inputs);
    for (const Value& input : node.inputs()) put(input.result);
    std::visit([&](const auto& primitive) { put_details(primitive); }, node.primitive);
  }

  void put_storage(const Storage& storage) {
    const auto [known, is_new] = numbers_.try_emplace(storage.memory.get(), memories_.size());
    if (is_new) {
      memories_.push_back({&storage.memory});
      put(storage.memory->range.bytes, storage.memory->borrowed, alignment_of(*storage.memory, 0));
    }
    ++memories_[known->second].owners;
    put(known->second, storage.layout.offset);
    put_list(storage.layout.strides);
  }

  void put_function(const ScalarFunction& function) {
    put(function.identity.high, function.identity.low);
  }

  void put_reducer(const Reducer& reducer) {
    put_function(*reducer.combine);
    put_function(*reducer.append);
    put(reducer.commutative, reducer.native.has_value());
    put_list(reducer.neutral);
  }

  void put_map(const IndexMap& map) {
    put_list(map.origin);
    put(map.axes.size());
    for (const auto [source, step] : map.axes) put(source, step);
  }

  // There is no fallback for primitives with members, so that a new one cannot be forgotten.
  template <class Primitive>
    requires std::is_empty_v<Primitive>
  void put_details(Primitive /*primitive*/) {}
  void put_details(const Constant& /*constant*/) {}
  void put_details(const Reshape& /*reshape*/) {}
  void put_details(const Expand& /*expand*/) {}
  void put_details(const Product& /*product*/) { put(settings::blas()); }
  void put_details(const View& view) { put_map(view.map); }
  void put_details(const Update& update) { put_map(update.region); }
  void put_details(const Concat& concat) { put(concat.axis); }
  void put_details(const Gather& gather) { put(gather.axis, gather.in_range); }

  void put_details(const Map& map) {
    put_function(*map.function);
    put(map.is_internal, map.may_contract);
  }

  void put_details(const Reduce& reduce) {
    put(reduce.axes.to_ulong());
    put_reducer(*reduce.reducer);
  }

  void put_details(const Scan& scan) {
    put(scan.axis);
    put_reducer(*scan.reducer);
  }

  void put_details(const Sort& sort) { put(sort.descending, sort.key_bits, sort.gives_keys); }

  void put_details(const Histogram& histogram) {
    const Binning& binning = histogram.binning;
    put(histogram.batch_rank, histogram.vector_rank, binning.counts, binning.has_unique_keys,
        binning.deterministic, std::bit_cast<std::uint64_t>(binning.race_factor), binning.strategy);
    put_reducer(*histogram.reducer);
  }

  std::vector<std::uint64_t> words_;
  std::vector<Owned> memories_;
  std::map<const runtime::Memory*, std::size_t> numbers_;
};

/// Before anything is compiled or run, so that the message can name the operation at fault.
void require_results_fit(const Plan& plan, const Topology& graph) {
  const std::int64_t capacity = plan.context->traits().memory_bytes;
  for (const Task& task : plan.tasks) {
    for (const Delivery& delivery : task.deliveries) {
      const Node& node = graph[delivery.node].node();
      if (plan.slots[delivery.results.front().slot].bytes <= capacity) continue;
      fail<OutOfMemory>(
          "the result of {} is a dense array of shape {}, which takes {} bytes, but {} has {}; "
          "reduce or slice it before it is stored",
          node.name(), to_string(node.shape), node.bytes(), plan.context->name(), capacity);
    }
  }
}

}  // namespace

const Program& PlanCache::program_for(const Topology& graph, const Options& options) {
  const Digest form = FormWriter().write(graph, options);
  if (const auto found = index_.find(form); found != index_.end()) {
    entries_.splice(entries_.begin(), entries_, found->second);
    const Program& program = entries_.front().second;
    for (std::size_t k = program.kernel_count(); k > 0; --k)
      program.plan().context->count_cache_hit();
    return program;
  }
  Plan plan = plan_evaluation(graph, options);
  require_results_fit(plan, graph);
  entries_.emplace_front(form, Program(std::move(plan)));
  index_.emplace(form, entries_.begin());
  ++plans_made_;
  if (entries_.size() > capacity) {
    index_.erase(entries_.back().first);
    entries_.pop_back();
  }
  return entries_.front().second;
}

void evaluate(std::span<const Value> roots, const Options& options) {
  runtime::Context& context = roots.front().context();
  const auto lock = lock_graphs(context);
  const Topology graph(roots);
  context.attachment<DeviceState>().plans.program_for(graph, options).evaluate(graph);
}

}  // namespace lanefuse::fusion
