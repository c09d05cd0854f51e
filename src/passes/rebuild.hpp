#pragma once

// For passes that write their output in the kernel language.

#include "lang/flow.hpp"

namespace lanefuse::passes {

/// Gives `function` the body that `fill` records. It is handed the old body, whose values and
/// labels stay reserved, so that it may append old instructions as they are.
inline void rebuild(ir::Function& function, FunctionRef<void(ir::Region&)> fill) {
  ir::Region old = std::move(function.body);
  function.body = {};
  function = lang::record({}, [&] {
    lang::builder().function() = function;
    fill(old);
    return std::vector<ir::Value>{};
  });
}

/// Makes a pure instruction give `value`, converted to its result's type, which it must fit.
inline void redefine(ir::Instruction& instruction, lang::Expr value) {
  instruction.op = ir::Op::Cast;
  instruction.operands = {value.value()};
  instruction.attributes = {.flags = ir::NoWrap};
}

inline lang::Expr add_exactly(lang::Term a, lang::Term b) {
  return lang::apply(ir::Op::Add, {a, b}, ir::NoWrap);
}

/// The signed integer as wide as an address.
inline DType index_type() { return lang::builder().function().address_bits == 64 ? int64 : int32; }

inline lang::Expr advance_bytes(lang::Expr pointer, std::int64_t bytes) {
  return bytes == 0 ? pointer : lang::advance(pointer, lang::constant(index_type(), bytes), uint8);
}

}  // namespace lanefuse::passes
