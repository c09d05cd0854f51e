#pragma once

// What one cell of a table means.

#include <optional>
#include <string>
#include <string_view>

namespace lanefuse::io {

/// Empty, or a word such as NA that stands for no value.
bool is_missing(std::string_view cell);

/// The cell as `std::from_chars` expects numbers: with a decimal point, no plus sign and no marks
/// between thousands. Empty if those marks are out of place.
std::string plain_spelling(std::string_view cell, char decimal);

/// NaN for a missing value, 1 and 0 for true and false, and nothing for other text.
std::optional<double> parse_number(std::string_view cell, char decimal);

}  // namespace lanefuse::io
