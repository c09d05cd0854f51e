#pragma once

#include "backend/device.hpp"
#include "devices/vc4/binary.hpp"

namespace lanefuse::vc4 {

/// How a launch's groups are dealt to the QPUs, in runs that differ in length by one at most.
class Sharing {
 public:
  /// Throws InvalidArgument if the QPUs cannot count that far.
  Sharing(const backend::Grid& grid, const Binary& binary);

  /// Regrouped, if the kernel takes rows.
  [[nodiscard]] const backend::Grid& grid() const { return grid_; }
  [[nodiscard]] int qpus() const { return qpus_; }
  [[nodiscard]] std::int64_t group_count(int dimension) const;
  [[nodiscard]] std::int64_t groups_of(int qpu) const { return start_of(qpu + 1) - start_of(qpu); }
  [[nodiscard]] std::int64_t first_group(int qpu, int dimension) const;

 private:
  [[nodiscard]] std::int64_t start_of(int qpu) const { return groups_ * qpu / qpus_; }

  backend::Grid grid_;
  std::int64_t groups_ = 1;
  int qpus_;
};

}  // namespace lanefuse::vc4
