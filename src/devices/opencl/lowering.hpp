#pragma once

// The passes that only this device needs, in their order. Those that add parameters say so in the
// Interface.

#include "devices/opencl/hardware.hpp"
#include "devices/opencl/interface.hpp"

namespace lanefuse::opencl {

/// Leaves only parameters that OpenCL can pass: single numbers, whole buffers and local memory.
void lower_parameters(ir::Function& kernel, Interface& interface, const Hardware& hardware);

/// Makes every item that OpenCL starts do what the IR means, and chooses how to launch them. It
/// leaves only the queries for local ids, group ids and local sizes, which are then OpenCL's own.
void lower_geometry(ir::Function& kernel, Interface& interface, const Hardware& hardware,
                    bool is_serial);

/// For PTX: leaves only shuffles of u32 and reductions of 32-bit integers that do not multiply.
void lower_to_warps(ir::Function& kernel, bool all_lanes_stay);

/// Moves constant data into a buffer.
void lower_constants(ir::Function& kernel, Interface& interface);

/// Drops the parameters that are not used, and moves numbers to the block until the rest fit.
/// Throws CompileError if they cannot.
void fit_parameters(ir::Function& kernel, Interface& interface, const Hardware& hardware);

}  // namespace lanefuse::opencl
