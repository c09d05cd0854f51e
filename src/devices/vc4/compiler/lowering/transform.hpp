#pragma once

// For passes that look at a whole function while they write its next form. Old instructions stay in
// place meanwhile and their results keep their ids, so what was learnt about them remains true.

#include "passes/rebuild.hpp"

namespace lanefuse::vc4::compiler {

/// Records what stands for an instruction and gives true, or gives false to have it copied.
using Transformer = FunctionRef<bool(const ir::Instruction&)>;

void transform(ir::Function& function, Transformer transformer);
/// For a transformer that takes a construct upon itself.
void transform(std::span<const ir::Instruction> code, Transformer transformer);

/// Makes an old instruction's `result` equal to `value`.
void define(ir::Value result, lang::Expr value);

/// Records a block with the label and results of `construct`.
void block_for(const ir::Instruction& construct, FunctionRef<void()> fill);

/// Counts the instructions at every depth.
int size_of(const ir::Region& region);

inline lang::Expr word(std::uint32_t bits) { return lang::from_bits(uint32, bits); }
/// Converts each lane.
inline lang::Expr cast_lanes(ir::Type element, lang::Expr value) {
  return lang::cast(element.with_lanes(value.type().lanes), value);
}

}  // namespace lanefuse::vc4::compiler
