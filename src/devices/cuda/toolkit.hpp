#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lanefuse::cuda {

/// Where to look for a library of the CUDA toolkit, such as "nvrtc", that a driver for CUDA
/// `driver_major` can run. Newer versions come first.
std::vector<std::string> toolkit_paths(std::string_view library, int driver_major);

}  // namespace lanefuse::cuda
