#pragma once

// For holding single operations to the host's results.

#include <array>
#include <vector>

#include <lanefuse/device.hpp>

#include "lang/expr.hpp"

namespace lanefuse::test {

using Real = long double;
using Operands = std::array<ir::Bits, 3>;

struct LibraryFunction {
  ir::Op op;
  /// OpenCL's, in units of the last place. It has none for `lgamma`.
  double limit;
  Real (*unary)(Real);
  Real (*binary)(Real, Real) = nullptr;
};

const std::vector<LibraryFunction>& library_functions();

/// Infinite for a wrong NaN or infinity, or a wrong sign. Results below `floor` count as that
/// large.
double error_in_ulps(DType type, ir::Bits result, Real exact, Real floor);

/// Seeded operands that reach the special values, every magnitude, and the hard places.
std::vector<Operands> math_samples(DType type, int count);

/// Each item stores what `compute` makes of its three operands, in whole vectors if `type` is one.
/// The results have one type.
ir::Function kernel_of(ir::Type type, FunctionRef<lang::Exprs(const lang::Exprs&)> compute);
/// With a result for each of `ops`.
ir::Function kernel_of(const std::vector<ir::Op>& ops, ir::Type type);

/// For each of the `results` of such a kernel, its value at each sample.
std::vector<std::vector<ir::Bits>> run_on_samples(const Device& device, const ir::Function& kernel,
                                                  const std::vector<Operands>& samples,
                                                  std::size_t results, bool fast_math = false);

}  // namespace lanefuse::test
