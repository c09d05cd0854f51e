#pragma once

#include <string>

#include "devices/vc4/binary.hpp"
#include "devices/vc4/isa/instruction.hpp"

namespace lanefuse::vc4 {

/// One line, as in "add.ifz.setf ra1, r0, 4; fmul r1, r2, rb3; ldtmu0". A relative branch names the
/// number of its target, counted from this instruction's own `number`.
std::string disassemble(const Instruction& instruction, int number = 0);

/// The uniforms, and then each instruction with its number, its word and its source line.
std::string listing(const Binary& binary);

/// "file:line:column", or empty if it is not known.
std::string source_place(const Binary& binary, std::size_t instruction);

}  // namespace lanefuse::vc4
