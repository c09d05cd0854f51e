#pragma once

// The steps from lowered IR to machine words, in their order, each in the file of its name.

#include "devices/vc4/binary.hpp"
#include "devices/vc4/compiler/machine/code.hpp"

namespace lanefuse::vc4::compiler {

/// Each parameter is a word of the uniform stream. `uniforms` describes them, and loses those that
/// are not read.
Code select_instructions(const ir::Function& kernel, std::vector<Uniform>& uniforms);

/// Drops what nothing needs, and the moves to and from peripherals that a neighbour can make.
void simplify_code(Code& code);

/// Gives the two sides of a copy one register, where their lives allow it.
void coalesce_copies(Code& code);

/// Leaves only real registers, in pairs that one instruction can read. Spills add to the rows,
/// scratch memory and uniforms of `binary`.
void allocate_registers(Code& code, Binary& binary);

/// Removes blocks that are empty or never reached, and joins those that only follow each other.
void straighten_flow(Code& code);

/// Schedules each block and fills in the code and origins of `binary`. Without `overlaps`,
/// operations keep their order and have an instruction each.
void assemble(const Code& code, bool overlaps, Binary& binary);

}  // namespace lanefuse::vc4::compiler
