#pragma once

#include <string_view>

namespace lanefuse::io {

/// For a reader that cannot use a file: if its first six bytes are those of a well-known format,
/// throws an IoError that names it and says what to do.
void refuse_by_signature(std::string_view start);

}  // namespace lanefuse::io
