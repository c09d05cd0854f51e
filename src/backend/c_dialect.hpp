#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ir/function.hpp"

namespace lanefuse::backend {

/// A C expression for each operand. Each binds as tightly as a name and has no effects.
using Operands = std::span<const std::string>;

/// What differs among the C-like languages. The emitter keeps each lane in a scalar variable, so
/// a dialect sees only scalars. It must define the type names of IR text (i8 to u64, f32, f64),
/// and f16 as a u16 that holds the bits.
class CDialect {
 public:
  virtual ~CDialect() = default;

  virtual std::string pointer_to(std::string_view pointee, ir::Space space) = 0;
  /// A type of 2 or 4 members .x, .y, .z, .w that moves in one access of up to 16 bytes.
  virtual std::string vector_of(DType element, int lanes) = 0;

  /// A line to stand before each loop, or nothing.
  virtual std::string loop_hint() = 0;

  /// Between f32 and u32, or f64 and u64.
  virtual std::string reinterpret(DType to, const std::string& value) = 0;
  /// Casts that C does not define as the IR does: f32 or f64 to f16 or to an integer of 32 or 64
  /// bits, and f16 to f32.
  virtual std::string convert(DType to, DType from, const std::string& value) = 0;
  /// On f32 or f64.
  virtual std::string divide(DType type, const std::string& a, const std::string& b) = 0;
  /// An operation that has no C operator, on a type of 32 or 64 bits; and `fma` on f16.
  virtual std::string call(ir::Op op, DType type, Operands operands) = 0;

  /// An expression for a query, `alloc`, `print`, or an atomic, fence or convergent operation. The
  /// operands are the instruction's, lane after lane. A vector result has the type `vector_of`.
  virtual std::string special(const ir::Instruction& instruction, Operands operands) = 0;
};

}  // namespace lanefuse::backend
