#pragma once

#include "array/call.hpp"
#include "array/scalar_function.hpp"

namespace lanefuse::autodiff {

/// A cotangent times the derivative of one result of a scalar function by one parameter.
struct ScalarDerivative {
  enum class Kind : std::uint8_t { Zero, Identity, Computed };

  Kind kind = Kind::Zero;
  graph::ScalarFunctionRef function;
  /// What `function` takes, numbered among the parameters, the results and then the cotangent.
  std::vector<int> operands;
};

/// Works on the function's IR, so it serves `lf::map` and monoids too, branches and loops included.
/// Throws InvalidArgument if the result depends on the parameter through what has no derivative.
ScalarDerivative scalar_derivative(const graph::Call& call, const graph::ScalarFunction& function,
                                   int parameter, int result);

}  // namespace lanefuse::autodiff
