#include "fusion/executor.hpp"

#include "fusion/device_state.hpp"
#include "runtime/context.hpp"
#include "support/interruption.hpp"

namespace lanefuse::fusion {

namespace {

using ExecutableRef = std::shared_ptr<const backend::Executable>;

/// `nodes` has the nodes that are still to get storage, by number.
void deliver(const std::vector<Delivery>& deliveries, const std::vector<Binding>& bindings,
             std::vector<graph::NodeRef>& nodes) {
  for (const Delivery& delivery : deliveries) {
    const graph::NodeRef node = std::move(nodes[delivery.node]);
    std::vector<graph::Storage> results;
    results.reserve(delivery.results.size());
    for (const Location& location : delivery.results) {
      results.push_back(storage_at(location, node->types[results.size()], bindings));
    }
    node->set_storage(std::move(results));
  }
}

void release(const Task& task, std::vector<Binding>& bindings) {
  for (const int slot : task.releases) bindings[slot].memory.reset();
}

}  // namespace

std::unique_lock<std::mutex> lock_graphs(runtime::Context& context) {
  return std::unique_lock(context.attachment<DeviceState>().graph_mutex);
}

ExecutableRef executable_for(runtime::Context& context, std::string key,
                             FunctionRef<ir::Function()> generate, const Options& options) {
  constexpr std::size_t max_index_size = 4096;
  auto& state = context.attachment<DeviceState>();
  key += options.fast_math ? 'f' : 'p';
  {
    const std::scoped_lock lock(state.index_mutex);
    if (const auto found = state.index.find(key); found != state.index.end()) {
      if (ExecutableRef executable = found->second.lock()) {
        context.count_cache_hit();
        return executable;
      }
    }
  }
  ExecutableRef executable =
      context.executable(generate(), {.fast_math = options.fast_math, .prescheduled = true});
  const std::scoped_lock lock(state.index_mutex);
  if (state.index.size() >= max_index_size) state.index.clear();
  state.index[std::move(key)] = executable;
  return executable;
}

graph::Storage storage_at(const Location& location, DType type,
                          const std::vector<Binding>& bindings) {
  const Binding& binding = bindings[location.slot];
  graph::Storage storage{binding.memory, location.layout};
  storage.layout.offset += binding.offset / itemsize(type);
  return storage;
}

Program::Program(Plan plan) : plan_(std::move(plan)) {
  for (Task& task : plan_.tasks) {
    std::vector<Launch>& launches = launches_.emplace_back();
    for (templates::Instance& instance : task.launches) {
      check_interruption();
      const auto generate = [&] { return templates::generate(instance); };
      launches.push_back({instance.name(),
                          executable_for(*plan_.context, instance.key, generate, plan_.options),
                          instance.grid(), std::move(instance.arguments)});
    }
    task.launches.clear();
  }
}

std::size_t Program::kernel_count() const {
  std::size_t count = 0;
  for (const std::vector<Launch>& launches : launches_) count += launches.size();
  return count;
}

void Program::evaluate(const graph::Topology& graph) const {
  for (const int number : plan_.passed_over) graph[number].node().passed_over = true;
  std::vector<Binding> bindings = bind_inputs(plan_, graph);
  // A node that gets storage lets go of its inputs, which later deliveries may be to.
  std::vector<graph::NodeRef> nodes(graph.size());
  const auto hold = [&](const std::vector<Delivery>& deliveries) {
    for (const Delivery& delivery : deliveries)
      nodes[delivery.node] = *graph[delivery.node].reference;
  };
  hold(plan_.deliveries);
  for (const Task& task : plan_.tasks) hold(task.deliveries);

  deliver(plan_.deliveries, bindings, nodes);
  for (std::size_t number = 0; number < plan_.tasks.size(); ++number) {
    run_task(number, bindings);
    deliver(plan_.tasks[number].deliveries, bindings, nodes);
    release(plan_.tasks[number], bindings);
  }
}

void Program::replay(std::vector<Binding>& bindings) const {
  for (std::size_t number = 0; number < plan_.tasks.size(); ++number) {
    run_task(number, bindings);
    release(plan_.tasks[number], bindings);
  }
}

void Program::run_task(std::size_t number, std::vector<Binding>& bindings) const {
  runtime::Context& context = *plan_.context;
  const Task& task = plan_.tasks[number];
  check_interruption();
  // Stopping halfway would leave an input that the task overwrites neither old nor new.
  std::optional<ScopedInterruption> to_the_end;
  if (!task.handovers.empty()) to_the_end.emplace(nullptr);
  for (const int slot : task.allocations) {
    bindings[slot].memory = context.allocate(plan_.slots[slot].bytes);
  }
  for (const auto [from, to] : task.handovers) bindings[to] = bindings[from];
  if (task.product) run_product(plan_, *task.product, bindings);

  std::vector<backend::Argument> arguments;
  for (const Launch& launch : launches_[number]) {
    arguments.assign(launch.arguments.size(), {});
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      const templates::Argument& argument = launch.arguments[k];
      if (argument.is_pointer) {
        const Binding& binding = bindings[argument.slot];
        arguments[k].range = binding.memory->range;
        arguments[k].start = binding.offset + static_cast<std::int64_t>(argument.bits);
      } else {
        arguments[k].bits = argument.slot < 0 ? argument.bits : bindings[argument.slot].bits;
      }
    }
    context.launch(launch.name, *launch.executable, launch.grid, arguments);
  }
}

}  // namespace lanefuse::fusion
