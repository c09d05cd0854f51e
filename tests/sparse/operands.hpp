#pragma once

#include <lanefuse/lanefuse.hpp>

#include "harness/twin.hpp"

namespace lanefuse::test {

/// Whole numbers from -9 to 9. Row 1 is empty, row 2 is full, and the others get `density`.
HostArray random_sparse(std::int64_t rows, std::int64_t columns, double density, unsigned seed);

/// Its array is a sparse float64 matrix, made from triplets.
Twin sparse_twin(const HostArray& host, const Device& device);

/// Every reduction of `x`, since each has its own rule for the zeros that are not stored.
std::vector<Twin> every_reduction(const Twin& x, Over over);

}  // namespace lanefuse::test
