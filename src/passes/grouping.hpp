#pragma once

// What the size and shape of a group mean to a kernel.

#include "ir/function.hpp"

namespace lanefuse::passes {

/// Whether it can tell how its items are grouped.
bool sees_groups(const ir::Function& kernel);

/// Whether a processor with caches may run it in long rows instead of the launch's tiles, and would
/// gain by that: it cannot tell, and each item only touches a few neighbours along the row.
bool prefers_rows(const ir::Function& kernel);

}  // namespace lanefuse::passes
