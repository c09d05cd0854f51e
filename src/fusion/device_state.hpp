#pragma once

#include <mutex>
#include <string>
#include <unordered_map>

#include "fusion/plan_cache.hpp"

namespace lanefuse::fusion {

/// What this folder keeps for each device, as the attachment of its context.
struct DeviceState {
  std::mutex graph_mutex;
  /// Guarded by `graph_mutex`.
  PlanCache plans;

  std::mutex index_mutex;
  /// Finds a kernel by its instance's key, sparing the generation of IR that the runtime's cache
  /// would need. That cache and the plans decide how long kernels live.
  std::unordered_map<std::string, std::weak_ptr<const backend::Executable>> index;
};

}  // namespace lanefuse::fusion
