#pragma once

#include "ir/function.hpp"

namespace lanefuse::passes {

struct VectorizeOptions {
  /// The lanes of a subgroup, unless the kernel requires its own: a power of two up to 64.
  int width = 1;
  /// Bounds the memory in which items wait at barriers.
  int max_group_size = 1024;
  /// For a target without fast gathers: a kernel that is mostly those runs an item at a time.
  bool may_leave_lanes_unused = false;
  /// For a target whose swizzles and masked stores are dear. Loads that it has marked with a `text`
  /// are gathered unless they are consecutive, and stores with gaps are scattered.
  bool prefers_gathers = false;
  /// With a width of 1, short vectors stay whole.
  bool keeps_vectors = false;
};

/// Whether it can tell which items share a subgroup.
bool sees_subgroups(const ir::Instruction& instruction);

/// Turns a kernel for one item, without variables, into a `per_group` function that runs a subgroup
/// at a time in the lanes of vectors. Throws CompileError if a group's state would be too large.
void vectorize(ir::Function& kernel, const VectorizeOptions& options);

}  // namespace lanefuse::passes
