#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "fusion/plan.hpp"

namespace lanefuse::fusion {

/// Held while a device's pending nodes are read or given storage.
[[nodiscard]] std::unique_lock<std::mutex> lock_graphs(runtime::Context& context);

/// The kernel that `key` stands for, generated only if the device no longer has it.
std::shared_ptr<const backend::Executable> executable_for(runtime::Context& context,
                                                          std::string key,
                                                          FunctionRef<ir::Function()> generate,
                                                          const Options& options);

/// A plan with its kernels compiled.
class Program {
 public:
  explicit Program(Plan plan);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] std::size_t kernel_count() const;

  /// Runs an evaluation's plan, giving storage to the nodes as it goes. That outdates `graph`.
  void evaluate(const graph::Topology& graph) const;
  /// Runs a replay's plan; any number of threads may at once. `bindings` starts as the inputs,
  /// with the arguments filled in, and ends holding the outputs.
  void replay(std::vector<Binding>& bindings) const;

 private:
  struct Launch {
    std::string_view name;
    std::shared_ptr<const backend::Executable> executable;
    backend::Grid grid;
    std::vector<templates::Argument> arguments;
  };

  void run_task(std::size_t number, std::vector<Binding>& bindings) const;

  Plan plan_;
  /// By task.
  std::vector<std::vector<Launch>> launches_;
};

/// Where a location is, once its slot is bound.
graph::Storage storage_at(const Location& location, DType type,
                          const std::vector<Binding>& bindings);

}  // namespace lanefuse::fusion
