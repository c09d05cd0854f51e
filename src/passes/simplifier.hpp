#pragma once

#include <optional>

#include "ir/builder.hpp"
#include "passes/substitution.hpp"

namespace lanefuse::passes {

/// The algebra behind `fold`: appends pure instructions in their simplest form.
class Simplifier {
 public:
  explicit Simplifier(ir::Builder& builder) : builder_(builder) {}

  /// The value to use for the result of `instruction`, which is pure.
  ir::Value add(ir::Instruction instruction);
  ir::Value make(ir::Op op, ir::Type type, std::vector<ir::Value> operands,
                 ir::Attributes attributes = {});

  /// The bits that every lane is known to hold.
  [[nodiscard]] std::optional<ir::Bits> constant(ir::Value value) const;

 private:
  struct Definition {
    /// `Var` stands for any source that is not pure.
    ir::Op op = ir::Op::Var;
    std::uint8_t flags = 0;
    /// A `const`, or a `pack` of them.
    bool is_constant = false;
    ir::Bits imm = 0;
    std::vector<ir::Value> operands;
    /// For an integer made of smaller ones: a signed type of this many bits holds it. Otherwise 0.
    int bits = 0;
  };
  /// An integer `add` of a constant.
  struct Offset {
    ir::Value from;
    std::int64_t by = 0;
    bool no_wrap = false;
  };

  [[nodiscard]] const Definition& definition(ir::Value value) const { return definitions_[value]; }
  [[nodiscard]] ir::Bits constant_lane(ir::Value value, int lane) const;
  [[nodiscard]] std::optional<Offset> as_offset(ir::Value value) const;
  [[nodiscard]] int bits_needed(const ir::Instruction& instruction) const;
  ir::Value make_constant(ir::Type type, ir::Bits bits);
  ir::Value make_constant(ir::Type type, const std::vector<ir::Bits>& lanes);
  ir::Value with_integer(ir::Op op, ir::Value value, std::int64_t number, std::uint8_t flags = 0);

  // Each gives no value if it finds nothing simpler.
  ir::Value simplify(const ir::Instruction& instruction);
  ir::Value evaluate(const ir::Instruction& instruction);
  ir::Value reduce(const ir::Instruction& instruction);
  ir::Value query(const ir::Instruction& instruction);
  ir::Value integer_identity(const ir::Instruction& instruction);
  ir::Value float_identity(const ir::Instruction& instruction);
  ir::Value gather_offsets(const ir::Instruction& sum);
  ir::Value add_narrowly(const ir::Instruction& sum);
  ir::Value divide(ir::Op op, ir::Value dividend, ir::Bits divisor);
  ir::Value select(const ir::Instruction& instruction);
  ir::Value cast(const ir::Instruction& instruction);
  ir::Value extract(const ir::Instruction& instruction);
  ir::Value permute(const ir::Instruction& instruction);

  ir::Builder& builder_;
  ValueMap<Definition> definitions_;
};

}  // namespace lanefuse::passes
