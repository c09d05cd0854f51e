#pragma once

// A device against the reference meaning of each operation, on the awkward values of each type.

#include <array>
#include <vector>

#include "harness/run_ir.hpp"

namespace lanefuse::test {

inline constexpr std::array all_types = {bool_,  int8,   int16,  int32,   int64,   uint8,
                                         uint16, uint32, uint64, float16, float32, float64};

std::vector<ir::Bits> awkward_values(DType type);

/// Each item reads three awkward values and writes a word for each operation in `only`; by default,
/// for every operation and cast that `type` has.
Trial operations_trial(DType type, const std::vector<ir::Op>& only = {},
                       const backend::Traits& traits = {});

/// Results must be exact, except that elementary functions may be `ulp_limit` off, and for
/// what the device's traits leave open.
void expect_operations_right(backend::Device& device, double (*ulp_limit)(ir::Op));

}  // namespace lanefuse::test
