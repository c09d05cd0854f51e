#pragma once

// CUDA C for the operations through which items work together.

#include "backend/c_expressions.hpp"
#include "devices/cuda/geometry.hpp"

namespace lanefuse::cuda {

std::string spell_fence(ir::Scope scope);
std::string spell_barrier(const Geometry& geometry);
std::string spell_atomic(const backend::CExpressions& c, const ir::Instruction& instruction,
                         backend::Operands operands);
std::string spell_subgroup_operation(const backend::CExpressions& c, const Geometry& geometry,
                                     int architecture, const ir::Instruction& instruction,
                                     backend::Operands operands);

}  // namespace lanefuse::cuda
