#pragma once

#include "ir/function.hpp"

namespace lanefuse::ir {

/// One lane of an operation; operands that it lacks are ignored.
using LaneFunction = Bits (*)(Bits, Bits, Bits);

/// The reference meaning of each operation whose rule is Number, Integer, Bitwise, Float or
/// Compare, on operands of `type`; null for any other. Constant folding and the check device share
/// it.
LaneFunction lane_function(Op op, DType type);
LaneFunction cast_function(DType from, DType to);

/// The operation that joins two values as `combine` asks, which must not be Exchange.
Op combining_op(Combine combine);

}  // namespace lanefuse::ir
