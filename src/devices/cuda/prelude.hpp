#pragma once

#include <string>
#include <string_view>

namespace lanefuse::cuda {

/// The types and device functions that `source` mentions. No CUDA header is needed at run time.
std::string prelude_for(std::string_view source);

}  // namespace lanefuse::cuda
