#pragma once

// Passes that do with plainer means what a device lacks, each in the file of its name. They need a
// function without variables, and may leave some.

#include "ir/function.hpp"
#include "lang/expr.hpp"

namespace lanefuse::passes {

/// Whether all items of a whole group are sure to reach each barrier together.
bool barriers_are_uniform(ir::Function kernel);

/// Makes all items of a group reach every barrier, as OpenCL demands: one that has left a construct
/// or returned runs on without effects, as does any for which `exists` records false. Subgroup
/// operations go through local memory.
void converge(ir::Function& kernel, int max_group_size, FunctionRef<lang::Expr()> exists);

/// Records the number of an item in its group, as an i32.
lang::Expr index_in_group();

/// What a device has besides relaxed atomics on integers, of which none multiplies.
struct NativeAtomics {
  bool float_add = false;
  bool load_and_store = false;
};

/// Leaves only those atomics, in global and local memory, with fences for their ordering.
void expand_atomics(ir::Function& kernel, NativeAtomics native);

/// Does the arithmetic of scalar halves in f32, all but `fma` and what only touches the sign, and
/// counts the bits of narrow integers in u32.
void widen_arithmetic(ir::Function& kernel);

/// After that, works out the casts and `fma` of halves from their bits.
void expand_halves(ir::Function& kernel);

/// Turns each 64-bit integer into two u32, after `split_vectors`. Addresses, and what the launch
/// tells, must fit 32 bits. No 64-bit integer may be a parameter, an atomic or printed, or be
/// converted to or from a float other than f32.
void split_longs(ir::Function& kernel);

}  // namespace lanefuse::passes
