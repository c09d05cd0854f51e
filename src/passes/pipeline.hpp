#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/function.hpp"

namespace lanefuse::passes {

struct Pass {
  std::string_view name;
  std::function<void(ir::Function&)> run;
  /// What follows cannot work without it, so it cannot be disabled.
  bool required = false;
};

using Pipeline = std::vector<Pass>;

/// The optimisations that suit every device. The first, which is required, removes variables.
Pipeline scalar_passes();

/// Runs the passes in order, except those named in `disabled`, which may also name passes of other
/// devices. Throws InvalidArgument if it names a required one.
void run(const Pipeline& pipeline, ir::Function& function,
         std::span<const std::string> disabled = {});

/// For tests: makes `run` throw InternalError, naming the pass, when one leaves malformed IR.
void verify_after_each_pass(bool on);

}  // namespace lanefuse::passes
