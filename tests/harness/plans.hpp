#pragma once

#include <lanefuse/array.hpp>

#include "fusion/plan.hpp"

namespace lanefuse::test {

/// What `eval` would do, with fusion on.
fusion::Plan plan_of(Inputs outputs);

/// How many kernels would read the evaluated array `big`, or its stored values if it is sparse.
int passes_over(const Array& big, Inputs outputs);

}  // namespace lanefuse::test
