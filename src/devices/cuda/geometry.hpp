#pragma once

#include <string>

#include "ir/function.hpp"

namespace lanefuse::cuda {

inline constexpr int warp_size = 32;

/// CUDA C for an item's place in the launch, using whatever the kernel fixes at compile time.
class Geometry {
 public:
  explicit Geometry(const ir::Function& kernel);

  [[nodiscard]] std::string query(const ir::Instruction& instruction) const;
  /// Statements that end the items that a partial group lacks.
  [[nodiscard]] std::string guard() const;
  /// Empty unless the kernel requires a group size.
  [[nodiscard]] std::string launch_bounds() const;

  [[nodiscard]] int subgroup_size() const { return subgroup_size_; }
  [[nodiscard]] std::string lane_in_warp() const;
  /// The lanes of the warp that make up this item's subgroup.
  [[nodiscard]] std::string subgroup_mask() const;
  /// Every item of every group exists and runs to the end.
  [[nodiscard]] bool all_items_stay() const { return all_items_stay_; }
  /// Likewise every lane of every subgroup.
  [[nodiscard]] bool all_lanes_stay() const;

 private:
  [[nodiscard]] std::string local_id(int dimension) const;
  [[nodiscard]] std::string local_size(int dimension) const;
  [[nodiscard]] std::string global_id(int dimension, bool wide) const;
  [[nodiscard]] std::string index_in_group() const;
  [[nodiscard]] int required_items() const;

  const ir::Function& kernel_;
  int subgroup_size_;
  bool all_items_stay_;
};

}  // namespace lanefuse::cuda
