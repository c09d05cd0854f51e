#pragma once

// PoCL spends most of a small build on reading the declarations of every built-in function.

#include <set>
#include <string>
#include <string_view>

namespace lanefuse::test::icd {

/// The build option that makes PoCL skip its header.
inline constexpr std::string_view skip_header = "-D_OPENCL_H_";

/// That header without the functions that `text` never names. Empty if it cannot be found.
std::string declarations_for(std::string_view text);

std::set<std::string_view> identifiers(std::string_view text);

}  // namespace lanefuse::test::icd
