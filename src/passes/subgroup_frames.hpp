#pragma once

#include <optional>

#include "passes/subgroup_layout.hpp"
#include "passes/substitution.hpp"

namespace lanefuse::passes {

bool holds_barrier(const ir::Instruction& instruction);

/// The memory in which each subgroup keeps its values and private arrays while others run. Room is
/// reserved first, and code is recorded from `allocate` on.
class SubgroupFrames {
 public:
  explicit SubgroupFrames(const SubgroupLayout& layout) : layout_(layout) {}

  /// Gives the offset.
  std::int64_t reserve(std::int64_t bytes, std::int64_t alignment);
  /// Does nothing if `value` has a slot.
  void give_slot(ir::Value value);
  /// Does nothing unless `instruction` allocates private memory.
  void house_array(const ir::Instruction& instruction);

  /// Throws CompileError if the frames would be too large.
  void allocate();
  /// Loops over the subgroups, with each one's frame current.
  void for_each(FunctionRef<void()> body);

  [[nodiscard]] bool has_slot(ir::Value value) const { return slots_[value].has_value(); }
  [[nodiscard]] lang::Expr current() const { return current_; }
  [[nodiscard]] lang::Expr slot(ir::Value value) const;
  /// In the frame of the first subgroup, which always exists.
  [[nodiscard]] lang::Expr first_slot(ir::Value value) const;
  /// Makes a subgroup's id or a private allocation that of the current subgroup.
  void localise(ir::Instruction& instruction) const;

 private:
  const SubgroupLayout& layout_;
  ValueMap<std::optional<std::int64_t>> slots_;
  ValueMap<std::int64_t> arrays_;
  std::int64_t bytes_ = 0;
  std::int64_t alignment_ = 1;
  lang::Expr first_;
  lang::Expr current_;
  SubgroupLayout::Point origin_;
};

}  // namespace lanefuse::passes
