#include "fusion/executor.hpp"

#include <unordered_map>

#include "runtime/context.hpp"

namespace lanefuse::fusion {

namespace {

using ExecutableRef = std::shared_ptr<const backend::Executable>;

struct DeviceState {
  std::mutex graph_mutex;
  std::mutex index_mutex;
  /// Finds a kernel by its instance's key, sparing the generation of IR that the runtime's cache
  /// would need. That cache decides how long kernels live.
  std::unordered_map<std::string, std::weak_ptr<const backend::Executable>> index;
};

void deliver(std::vector<Delivery>& deliveries, const std::vector<Binding>& bindings) {
  for (const Delivery& delivery : deliveries) {
    std::vector<graph::Storage> results;
    results.reserve(delivery.results.size());
    for (const Location& location : delivery.results) {
      results.push_back(storage_at(location, delivery.node->types[results.size()], bindings));
    }
    delivery.node->set_storage(std::move(results));
  }
  deliveries.clear();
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
      const auto generate = [&] { return templates::generate(instance); };
      launches.push_back({instance.name(),
                          executable_for(*plan_.context, instance.key, generate, plan_.options),
                          instance.grid(), std::move(instance.arguments)});
    }
    task.launches.clear();
  }
}

void Program::run_once() && {
  for (const graph::NodeRef& node : plan_.passed_over) node->passed_over = true;
  plan_.passed_over.clear();
  deliver(plan_.deliveries, plan_.bindings);
  for (std::size_t number = 0; number < plan_.tasks.size(); ++number) {
    run_task(number, plan_.bindings);
    deliver(plan_.tasks[number].deliveries, plan_.bindings);
    release(plan_.tasks[number], plan_.bindings);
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
