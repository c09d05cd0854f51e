#pragma once

#include <optional>

#include "passes/substitution.hpp"

namespace lanefuse::vc4::compiler {

/// Where each value of a function comes from. The function must stay as it is meanwhile.
class Definitions {
 public:
  explicit Definitions(const ir::Function& function) { index(function.body, nullptr); }

  /// Null for a parameter or a loop's argument.
  [[nodiscard]] const ir::Instruction* of(ir::Value value) const { return sources_[value].by; }
  /// Null unless that operation defines it.
  [[nodiscard]] const ir::Instruction* of(ir::Value value, ir::Op op) const {
    const ir::Instruction* source = of(value);
    return source != nullptr && source->op == op ? source : nullptr;
  }
  /// The bits in every lane, sign-extended if the type is signed.
  [[nodiscard]] std::optional<std::uint32_t> constant(ir::Value value) const {
    const ir::Instruction* source = of(value, ir::Op::Const);
    if (source == nullptr) return std::nullopt;
    const ir::Bits bits = source->attributes.imm;
    return value.type.is_signed() ? ir::integer_value(value.type.element, bits) : bits;
  }
  [[nodiscard]] int uses(ir::Value value) const { return sources_[value].uses; }

  /// Whether it is defined in the loop, be it as an argument.
  [[nodiscard]] bool is_inside(ir::Value value, const ir::Instruction& loop) const {
    for (const ir::Instruction* around = sources_[value].loop; around != nullptr;) {
      if (around == &loop) return true;
      around = outer_loops_[around->attributes.label];
    }
    return false;
  }
  /// Definitions are numbered as the text goes, from 1; parameters have 0.
  [[nodiscard]] int position(ir::Value value) const { return sources_[value].position; }

 private:
  struct Source {
    const ir::Instruction* by = nullptr;
    const ir::Instruction* loop = nullptr;
    int position = 0;
    int uses = 0;
  };

  void index(const ir::Region& region, const ir::Instruction* loop) {
    for (const ir::Value argument : region.arguments)
      sources_[argument] = {nullptr, loop, ++count_};
    for (const ir::Instruction& each : region.body) {
      for (const ir::Value operand : each.operands) ++sources_[operand].uses;
      if (each.op == ir::Op::Loop) {
        outer_loops_.resize(std::max<std::size_t>(outer_loops_.size(), each.attributes.label + 1));
        outer_loops_[each.attributes.label] = loop;
      }
      for (const ir::Region& nested : each.regions) {
        index(nested, each.op == ir::Op::Loop ? &each : loop);
      }
      for (const ir::Value result : each.results) sources_[result] = {&each, loop, ++count_};
    }
  }

  passes::ValueMap<Source> sources_;
  std::vector<const ir::Instruction*> outer_loops_;
  int count_ = 0;
};

}  // namespace lanefuse::vc4::compiler
