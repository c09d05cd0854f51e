#pragma once

#include <vector>

#include "devices/vc4/compiler/machine/bundle.hpp"

namespace lanefuse::vc4::compiler {

/// The instructions of a whole kernel, in their order.
struct Line {
  Bundle bundle;
  /// For a branch, the line that it goes to.
  int target = -1;

  [[nodiscard]] bool is_branch() const { return target >= 0; }
};
using Listing = std::vector<Line>;

/// Puts the first instructions of a branch's likelier way into its empty delay slots, where they do
/// no harm on the other way.
void fill_delay_slots(Listing& lines);

}  // namespace lanefuse::vc4::compiler
