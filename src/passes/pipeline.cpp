#include "passes/pipeline.hpp"

#include <algorithm>
#include <atomic>

#include "ir/text.hpp"
#include "ir/verify.hpp"
#include "passes/passes.hpp"
#include "support/fail.hpp"
#include "support/settings.hpp"

namespace lanefuse::passes {

namespace {

std::atomic<bool> verifying = false;

void inspect(const ir::Function& function, std::string_view pass) {
  if (settings::debug(DebugLevel::Passes)) {
    fmt::print(stderr, "; after {}\n{}\n", pass, ir::print(function, {.locations = false}));
  }
  if (!verifying) return;
  if (const std::optional<ir::Violation> violation = ir::find_violation(function)) {
    bug(fmt::format("pass '{}' broke kernel '{}': {}", pass, function.name, violation->message));
  }
}

}  // namespace

Pipeline scalar_passes() {
  return {
      {"ssa", promote_variables, true},
      {"fold", fold},
      // Before unrolling for the loops' bounds, and after it for their indices.
      {"promote-memory", promote_memory},
      {"unroll", unroll_loops},
      {"fold", fold},
      {"promote-memory", promote_memory},
      {"hoist", hoist_invariants},
      {"merge", merge_common},
      {"dead-code", remove_dead_code},
  };
}

void run(const Pipeline& pipeline, ir::Function& function, std::span<const std::string> disabled) {
  for (const Pass& pass : pipeline) {
    if (std::ranges::find(disabled, pass.name) == disabled.end()) {
      pass.run(function);
      inspect(function, pass.name);
    } else if (pass.required) {
      fail<InvalidArgument>("pass '{}' cannot be disabled: the device needs it to compile '{}'",
                            pass.name, function.name);
    }
  }
}

void verify_after_each_pass(bool on) { verifying = on; }

}  // namespace lanefuse::passes
