#pragma once

// The header of NumPy's .npy format: a magic string, a version, a length and a Python dictionary.

#include <istream>
#include <string>

#include <lanefuse/dtype.hpp>
#include <lanefuse/shape.hpp>

namespace lanefuse::io {

struct NpyHeader {
  DType type = float32;
  Shape shape;
  bool is_byte_swapped = false;
  bool is_fortran_order = false;
  /// Its own length.
  std::int64_t bytes = 0;
};

/// Leaves `in` at the first element. Throws IoError with the cause, which the caller completes with
/// the file's name.
NpyHeader read_npy_header(std::istream& in);
std::string format_npy_header(DType type, const Shape& shape);

}  // namespace lanefuse::io
