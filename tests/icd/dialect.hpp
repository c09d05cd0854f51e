#pragma once

// The OpenCL C of the test driver. Macros give it the old compiler's faults, so that PoCL's
// compiler finds them and comments, conditionals and unused code need no care here.

#include <optional>
#include <string>

#include "icd/control.hpp"
#include "icd/objects.hpp"

namespace lanefuse::test::icd {

/// What is put before `source`. A call that the old back end could not emit fails to link.
std::string prelude(const Device& device, const Quirks& quirks, const std::string& source);

/// The old compiler's log, if PoCL's tells of such calls.
std::optional<std::string> unsupported_calls(const std::string& pocl_log);

bool has_later_options(const std::string& options);

}  // namespace lanefuse::test::icd
