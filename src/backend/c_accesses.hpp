#pragma once

// Loads and stores in C, in the fewest accesses that their alignment allows.

#include <span>

#include "backend/c_writer.hpp"

namespace lanefuse::backend {

Lanes emit_load(CWriter& out, const ir::Instruction& load, std::span<const Lanes> operands);
void emit_store(CWriter& out, const ir::Instruction& store, std::span<const Lanes> operands);

}  // namespace lanefuse::backend
