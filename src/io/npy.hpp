#pragma once

// One array in NumPy's .npy format, in a file of its own or in an archive.

#include <istream>
#include <optional>

#include "api/handles.hpp"
#include "support/function_ref.hpp"

namespace lanefuse::io {

/// `bytes` is the stream's whole length, which a pipe cannot tell. A file of float64 gives float32
/// if that is `wanted`; any other conversion is left to the caller.
Array read_npy(std::istream& in, std::optional<std::int64_t> bytes, runtime::Context& context,
               std::optional<DType> wanted = {});

void write_npy(const api::Call& call, const api::Value& value,
               FunctionRef<void(std::string_view)> write);

}  // namespace lanefuse::io
