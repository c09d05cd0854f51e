#pragma once

// The passes that take a kernel to what instruction selection accepts, in their order, each in the
// file of its name. They need a function without variables.

#include "backend/print_log.hpp"
#include "devices/vc4/compiler/lowering/resources.hpp"

namespace lanefuse::vc4::compiler {

// On the code of one item.

/// Leaves parameters of one word each, and prints through a log.
void lower_parameters(ir::Function& kernel, const backend::PrintLog& log, Resources& resources);

/// Makes addresses 32 bits wide, and does in 32 bits what only feeds them. Pointers in memory keep
/// the size that the kernel was made for.
void narrow_addresses(ir::Function& kernel);

/// Whether the kernel's own vectors should fill the lanes, one item at a time.
bool suits_own_vectors(const ir::Function& kernel);

/// Takes apart misaligned accesses and bitcasts that regroup lanes. Afterwards it does not matter
/// what a load gives in the lanes that it leaves out.
void simplify_accesses(ir::Function& kernel, bool keeps_vectors);

/// Marks the loads that nothing in the launch can have overwritten, which may use the TMU's caches.
void tmu_loads(ir::Function& kernel, const Resources& resources);

/// Vectorises the kernel and makes it run all of a QPU's groups, asking nothing of the launch but
/// through parameters. It leaves variables.
void run_groups(ir::Function& kernel, bool keeps_vectors, bool spares_interior,
                Resources& resources);

// On the code of one QPU.

/// Runs both sides of a short `if`, which costs less than a branch.
void flatten_branches(ir::Function& kernel);

/// Makes each trip of a loop ask the TMUs for what the next will load.
void pipeline_loads(ir::Function& kernel, Resources& resources);

/// Gathers what several trips of a loop store in rows of the VPM, and moves those in one transfer.
void batch_stores(ir::Function& kernel, Resources& resources);

/// Makes one transfer of the DMA loads that lie at equal distances.
void combine_loads(ir::Function& kernel, Resources& resources);

/// Does all remaining accesses through ports, and places allocations. It leaves variables.
void lower_memory(ir::Function& kernel, Resources& resources);

/// Splits each address and product in a loop into a fixed part and an offset that steps with the
/// loop.
void step_addresses(ir::Function& kernel);

/// Makes a loop whose counter serves nothing else count down to 0, which needs no comparison.
void count_down(ir::Function& kernel);

/// Moves a loop's test to its end, so that a trip takes one branch.
void rotate_loops(ir::Function& kernel);

}  // namespace lanefuse::vc4::compiler
