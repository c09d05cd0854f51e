#pragma once

#include <vector>

#include "ir/function.hpp"

namespace lanefuse::passes {

/// Something known about each value, for a function that may still be gaining values.
template <class Fact>
class ValueMap {
 public:
  /// The reference lasts until a newer value is looked up.
  Fact& operator[](ir::Value value) {
    if (value.id >= facts_.size()) facts_.resize(2 * std::size_t{value.id} + 64);
    return facts_[value.id];
  }

  const Fact& operator[](ir::Value value) const {
    static const Fact nothing{};
    return value.id < facts_.size() ? facts_[value.id] : nothing;
  }

 private:
  std::vector<Fact> facts_;
};

/// Values that stand for others. Definitions come before uses, so one forward walk applies them.
class Substitution {
 public:
  void replace(ir::Value old, ir::Value replacement) { replacements_[old] = replacement; }

  ir::Value operator()(ir::Value value) const {
    const ir::Value replacement = replacements_[value];
    return replacement.exists() ? replacement : value;
  }

  void apply(ir::Instruction& instruction) const {
    for (ir::Value& operand : instruction.operands) operand = (*this)(operand);
  }

 private:
  ValueMap<ir::Value> replacements_;
};

}  // namespace lanefuse::passes
