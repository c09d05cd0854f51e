#pragma once

#include <string>

namespace lanefuse::runtime {

/// Differs between any two builds of Lanefuse, whose passes may compile a kernel differently.
const std::string& build_id();

}  // namespace lanefuse::runtime
