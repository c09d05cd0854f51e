#pragma once

#include "lang/expr.hpp"
#include "templates/instance.hpp"

namespace lanefuse::templates {

using lang::apply;
using lang::Expr;
using lang::Exprs;

// Index arithmetic, which the choice of index type keeps from wrapping.
inline Expr plus(lang::Term a, lang::Term b) { return apply(ir::Op::Add, {a, b}, ir::NoWrap); }
inline Expr minus(lang::Term a, lang::Term b) { return apply(ir::Op::Sub, {a, b}, ir::NoWrap); }
inline Expr times(lang::Term a, lang::Term b) { return apply(ir::Op::Mul, {a, b}, ir::NoWrap); }

/// Conditions that may not exist, which means that they always hold.
Expr both(Expr a, Expr b);
void when(Expr condition, FunctionRef<void()> body);
/// Whether 0 <= index < extent, in one comparison.
Expr within(Expr index, Expr extent);

/// A position in a Box, by number and by coordinates. Whichever goes unused is dead code.
struct Place {
  Expr flat;
  Exprs coordinates;

  /// `distance` further along the last dimension, without leaving the line.
  [[nodiscard]] Place shifted(lang::Term distance) const;
};

struct Range {
  Expr begin;
  Expr end;
};

/// The parameters of the kernel being recorded, and arithmetic on them.
class Frame {
 public:
  explicit Frame(const Instance& instance);

  [[nodiscard]] const Instance& instance() const { return instance_; }
  [[nodiscard]] const Structure& structure() const { return instance_.schedule.structure; }
  [[nodiscard]] const BoundSizes& sizes() const { return instance_.sizes; }

  /// What the functions of totals.hpp work on: at first, the kernel's reductions.
  [[nodiscard]] const std::vector<graph::ReducerRef>& reducers() const { return reducers_; }
  [[nodiscard]] Frame reducing(std::vector<graph::ReducerRef> reducers) const;

  [[nodiscard]] Expr parameter(int number) const { return parameters_[number]; }
  [[nodiscard]] Expr index(std::int64_t value) const;
  Expr operator[](const Number& number) const;
  [[nodiscard]] Expr query(ir::Op op) const { return lang::query(op, instance_.index_type()); }

  struct Division {
    Expr quotient;
    Expr remainder;
  };
  /// For a dividend that is not negative.
  [[nodiscard]] Division divide(Expr dividend, const Divisor& divisor) const;

  [[nodiscard]] Place place(const Box& box, Expr flat) const;
  /// Share number `share` of `length` positions that are cut into runs of `size`.
  [[nodiscard]] Range share(Expr share, const Number& size, Expr length) const;

 private:
  const Instance& instance_;
  Exprs parameters_;
  std::vector<graph::ReducerRef> reducers_;
};

}  // namespace lanefuse::templates
