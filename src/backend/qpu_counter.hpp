#pragma once

#include <lanefuse/vc4.hpp>

namespace lanefuse::backend {

/// What a device implements besides `Device` if it may count the work of QPUs.
class QpuCounter {
 public:
  virtual ~QpuCounter() = default;
  [[nodiscard]] virtual std::optional<QpuStats> qpu_stats() const = 0;
};

}  // namespace lanefuse::backend
