#pragma once

// The passes that any device may use, each in the file of its name. All but the first need a
// function without variables.

#include "ir/function.hpp"

namespace lanefuse::passes {

/// Replaces variables by results of constructs and arguments of loops.
void promote_variables(ir::Function& function);

/// Works out constants, identities, constant branches and what the function says of its launches.
/// No result changes by a bit, so elementary functions are left to the device.
void fold(ir::Function& function);

/// Turns private memory that is only reached at fixed offsets into values, and loads of constant
/// data at fixed offsets into constants. `fold` should precede it.
void promote_memory(ir::Function& function);

/// Unrolls loops that run a small constant number of times. `fold` should precede and follow it.
void unroll_loops(ir::Function& function);

/// Expands the elementary functions that `mathlib` has.
void inline_math(ir::Function& function);

/// Makes the constant in an address's index a last step of its own, so that unrolled accesses share
/// one address and differ by a displacement. `fold` should precede it, and `merge_common` follow.
void expose_displacements(ir::Function& function);

/// Moves each pure instruction out of the loops that do not change its operands.
void hoist_invariants(ir::Function& function);

/// Replaces each pure instruction by an equal one that is visible from it.
void merge_common(ir::Function& function);

/// Removes instructions, constructs, results and loop arguments that no effect depends on.
void remove_dead_code(ir::Function& function);

}  // namespace lanefuse::passes
