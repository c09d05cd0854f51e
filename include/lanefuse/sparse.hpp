#pragma once

// Sparse matrices, in compressed rows (CSR). One is an Array like any other, and every operation
// takes it. Sparse times or over anything is sparse, as is any element-wise function that is zero
// wherever its sparse operands are; all else is dense.

#include <vector>

#include <lanefuse/array.hpp>
#include <lanefuse/creation.hpp>

namespace lanefuse {

/// The matrix with `values[k]` at (`rows[k]`, `columns[k]`), in any order; duplicates are summed.
/// The indices are read now, and one that is negative or out of range throws IndexError.
LANEFUSE_API Array from_triplets(Input rows, Input columns, Input values, const Shape& shape);

/// The matrix whose row r has the entries from `row_starts[r]` up to `row_starts[r + 1]`. Within a
/// row they may be in any order, and duplicates are summed.
LANEFUSE_API Array from_csr(Input row_starts, Input columns, Input values, const Shape& shape);

/// The same two from host ranges, which are copied.
template <detail::HostRange Rows, detail::HostRange Columns, detail::HostRange Values>
Array from_triplets(const Rows& rows, const Columns& columns, const Values& values,
                    const Shape& shape, const Device& device = default_device(),
                    Caller caller = Caller::current()) {
  return from_triplets({asarray(rows, device, caller), caller}, asarray(columns, device, caller),
                       asarray(values, device, caller), shape);
}
template <detail::HostRange Starts, detail::HostRange Columns, detail::HostRange Values>
Array from_csr(const Starts& row_starts, const Columns& columns, const Values& values,
               const Shape& shape, const Device& device = default_device(),
               Caller caller = Caller::current()) {
  return from_csr({asarray(row_starts, device, caller), caller}, asarray(columns, device, caller),
                  asarray(values, device, caller), shape);
}

/// As the members of Array.
inline bool is_sparse(const Array& x) { return x.is_sparse(); }
inline std::int64_t nnz(const Array& x) { return x.nnz(); }
LANEFUSE_API Array to_dense(Input x);
LANEFUSE_API Array to_csr(Input x);

/// The stored entries of a sparse matrix, in row-major order. Indices are int64.
struct Triplets {
  Array rows;
  Array columns;
  Array values;
};
struct CsrParts {
  Array row_starts;
  Array columns;
  Array values;
};
LANEFUSE_API Triplets triplets(Input x);
LANEFUSE_API CsrParts csr_parts(Input x);

/// The matrix that stores the same entries as the sparse `model`, with other values: one for each
/// entry, or one for all.
LANEFUSE_API Array with_values(Input model, Operand values);

}  // namespace lanefuse
