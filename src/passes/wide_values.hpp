#pragma once

#include "lang/expr.hpp"
#include "passes/substitution.hpp"
#include "passes/uniformity.hpp"

namespace lanefuse::passes {

/// A bool for each lane that is running; no Expr at all when every lane is.
using Mask = lang::Expr;

/// The lanes that are in both.
inline Mask both(Mask a, Mask b) {
  if (!a.exists()) return b;
  return b.exists() ? a & b : a;
}

/// What each value of an item's code has become in the subgroup's code. Members record code.
class WideValues {
 public:
  WideValues(const UniformityAnalysis& analysis, int width, bool prefers_gathers)
      : analysis_(analysis), width_(width), prefers_gathers_(prefers_gathers) {}

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] bool prefers_gathers() const { return prefers_gathers_; }
  [[nodiscard]] const Shape& shape(ir::Value value) const { return analysis_.shape(value); }

  /// A uniform value, in its own type.
  [[nodiscard]] lang::Expr uniform(ir::Value value) const;
  /// A scalar, with a lane for each item.
  [[nodiscard]] lang::Expr vector(ir::Value value) const;
  /// A scalar or a short vector, as one such vector for each of its components.
  [[nodiscard]] lang::Exprs components(ir::Value value) const;
  /// What one item holds.
  [[nodiscard]] lang::Expr of_item(ir::Value value, lang::Expr lane) const;
  /// The base of a strided value: a pointer, or an integer as wide as one.
  [[nodiscard]] lang::Expr base(ir::Value value) const;
  /// For a guarded value, one bool that says whether it follows its stride.
  [[nodiscard]] lang::Expr guard(ir::Value value) const { return forms_[value].guard; }

  /// Takes the value itself if it is uniform, and else its vector.
  void define(ir::Value value, lang::Expr form) { forms_[value].whole = form; }
  void define_components(ir::Value value, lang::Exprs components);
  /// Widens a pure instruction whose result varies.
  void compute(const ir::Instruction& instruction);

  // Results and loop arguments travel in their cheapest form: as they are, as a base or as a
  // vector.
  [[nodiscard]] ir::Type carried_type(ir::Value receiver) const;
  [[nodiscard]] lang::Expr carry(ir::Value value, ir::Value receiver) const;
  void receive(ir::Value receiver, lang::Expr carried);

 private:
  struct Forms {
    lang::Expr whole;
    lang::Expr base;
    lang::Expr guard;
    lang::Exprs components;
  };

  void compute_base(const ir::Instruction& instruction);
  lang::Expr unwrapped_base(ir::Value value, lang::Expr& guard) const;
  [[nodiscard]] lang::Expr from_base(ir::Value value) const;

  const UniformityAnalysis& analysis_;
  int width_;
  bool prefers_gathers_;
  ValueMap<Forms> forms_;
};

}  // namespace lanefuse::passes
