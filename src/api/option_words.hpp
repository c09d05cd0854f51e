#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lanefuse::api {

/// Cuts build options into words, as `ProgramOptions::options` describes. Single quotes stay, since
/// they make character literals. Throws InvalidArgument for a quote that is never closed.
std::vector<std::string> option_words(std::string_view options);

}  // namespace lanefuse::api
