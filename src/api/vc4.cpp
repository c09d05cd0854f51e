#include <lanefuse/vc4.hpp>

#include "backend/qpu_counter.hpp"
#include "runtime/context.hpp"

namespace lanefuse {

std::optional<QpuStats> qpu_stats(const Device& device) {
  const auto* counter = dynamic_cast<const backend::QpuCounter*>(&device.context().device());
  return counter != nullptr ? counter->qpu_stats() : std::nullopt;
}

}  // namespace lanefuse
