#pragma once

#include <string>
#include <vector>

#include "backend/c_dialect.hpp"
#include "support/bit_types.hpp"

namespace lanefuse::backend {

/// C expressions for one lane, with the meanings in ops.def and none of C's undefined cases.
class CExpressions {
 public:
  explicit CExpressions(CDialect& dialect) : dialect_(dialect) {}

  [[nodiscard]] std::string type_name(ir::Type type) const;
  /// Binds as tightly as a name.
  [[nodiscard]] std::string literal(ir::Type type, ir::Bits bits) const;
  /// An operation whose rule is not Special or Query, on operands of `type`.
  [[nodiscard]] std::string apply(ir::Op op, ir::Type type, Operands operands,
                                  std::uint8_t flags = 0) const;
  [[nodiscard]] std::string cast(ir::Type to, ir::Type from, const std::string& value) const;

  /// A value as the unsigned integer of its size, and back. Both bind as tightly as a cast.
  [[nodiscard]] std::string to_bits(ir::Type type, const std::string& value) const;
  [[nodiscard]] std::string from_bits(ir::Type type, const std::string& bits) const;

 private:
  [[nodiscard]] std::string on_integers(ir::Op op, DType type, Operands operands, bool wraps) const;
  [[nodiscard]] std::string on_narrow_bits(ir::Op op, DType type, Operands operands) const;
  [[nodiscard]] std::string on_floats(ir::Op op, DType type, Operands operands) const;
  [[nodiscard]] std::string on_halves(ir::Op op, Operands operands) const;
  [[nodiscard]] std::string saturate(DType to, DType from, const std::string& value) const;

  CDialect& dialect_;
};

/// The bytes of unsigned `words`, lowest first, as unsigned words of another size.
std::vector<std::string> regroup(Operands words, int from_bytes, int to_bytes);

}  // namespace lanefuse::backend
