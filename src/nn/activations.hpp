#pragma once

#include "nn/operands.hpp"

namespace lanefuse::nn {

/// As the public one, within another call.
Array log_softmax(const Call& call, Array x, Integer axis);

}  // namespace lanefuse::nn
