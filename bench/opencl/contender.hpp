#pragma once

#include <memory>

#include "workloads.hpp"

namespace bench {

/// An implementation of OpenCL C, with one workload's buffers already on its device.
class Contender {
 public:
  virtual ~Contender() = default;

  [[nodiscard]] virtual std::string description() const = 0;
  virtual void build(const std::string& source, const std::string& options,
                     const std::string& kernel) = 0;
  /// Launches the kernel that was built last, and waits for it.
  virtual void run() = 0;
  [[nodiscard]] virtual std::vector<double> result() const = 0;
};

std::unique_ptr<Contender> on_lanefuse(const Workload& workload);
std::unique_ptr<Contender> on_pocl(const Workload& workload);

}  // namespace bench
