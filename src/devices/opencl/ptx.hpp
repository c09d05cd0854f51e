#pragma once

// Expressions for what NVIDIA's OpenCL C reaches only through inline assembly.

#include <string>

#include "backend/c_dialect.hpp"

namespace lanefuse::opencl::ptx {

std::string convert_half(DType to, DType from, const std::string& value);
std::string fma_half(backend::Operands operands);
/// The IR's `min` or `max` of two f32.
std::string extreme(ir::Op op, const std::string& a, const std::string& b);

/// The value, hidden from the optimiser but not from the assembler.
std::string opaque(DType type, const std::string& value);

std::string atomic_add(DType type, ir::Space space, const std::string& pointer,
                       const std::string& value);
std::string prefetch(const std::string& pointer);
std::string fence(ir::Scope scope);
/// It does not wait for items that have returned.
std::string barrier();

/// On 32-bit integers, in subgroups of `width` lanes.
std::string shuffle(int width, const std::string& value, const std::string& lane);
std::string reduce(int width, const ir::Instruction& instruction, const std::string& value);

}  // namespace lanefuse::opencl::ptx
