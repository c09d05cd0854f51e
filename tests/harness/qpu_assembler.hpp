#pragma once

#include <string_view>

#include "devices/vc4/binary.hpp"

namespace lanefuse::test {

/// Reads the disassembler's syntax, an instruction to a line, and chooses files and the write swap.
/// A line may start with "name:", which a branch calls "@name", and one that ends in "?" gives
/// undefined results. The origin of each instruction is its line in "test.s".
vc4::Binary assemble(std::string_view text);

}  // namespace lanefuse::test
