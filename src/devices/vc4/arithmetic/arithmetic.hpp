#pragma once

// Leaves only the arithmetic that a QPU has, on types of up to 32 bits:
//
// - integers: add, sub, mul, neg, abs, min, max, shifts, bitwise operations, and clz of 32 bits. A
//   product costs one instruction if masks, shifts or casts show that both factors are below 2^24,
//   five if one is, and eight otherwise.
// - f32: add, sub, mul, neg, abs, min and max, as the chip does them. `pow(x, -1)`, `pow(x, -0.5)`,
//   `exp2` and `log2` stand for the SFU's estimates, of about 13 bits.
// - casts among bools, integers and pointers; from any of those but u32 to f32, towards zero; from
//   f32 to bool; and from f32 to i32, which gives 0 for whatever is out of range.
// - comparisons, selects, bitcasts, loads, stores, and the operations that move lanes. An f16 is
// only
//   selected, moved and bitcast.

#include "ir/function.hpp"

namespace lanefuse::vc4 {

/// Whether `lower_arithmetic` can leave the kernel's vectors whole.
bool can_keep_vectors(const ir::Function& kernel);

/// For one item's code without variables, whose parameters are no wider than 32 bits and which does
/// not print. Unless it `can_keep_vectors`, `split_vectors` must have run. It leaves no variables.
void lower_arithmetic(ir::Function& kernel, bool fast_math);

}  // namespace lanefuse::vc4
