#pragma once

#include <random>

#include "backend/traits.hpp"
#include "lang/expr.hpp"

namespace lanefuse::test {

/// The same on every platform, unlike the standard distributions.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  int below(std::size_t limit) { return static_cast<int>(engine_() % limit); }
  bool one_in(int count) { return below(count) == 0; }

  template <class List>
  auto pick(const List& list) {
    return list.begin()[below(list.size())];
  }
  int pick(std::initializer_list<int> list) { return list.begin()[below(list.size())]; }

 private:
  std::mt19937_64 engine_;
};

/// Records random arithmetic whose results are the same to the bit on every device.
class RandomValues {
 public:
  RandomValues(Dice& dice, const backend::Traits& traits) : dice_(dice), traits_(traits) {}

  ir::Type any_type();
  /// Made from the values offered so far, of which there must be one.
  lang::Expr value(ir::Type type);
  /// Applies some operation, and offers the result.
  lang::Expr compute();

  void offer(lang::Expr value) { pool_.push_back(value); }
  /// Forgets afterwards what `region` offers.
  void scoped(FunctionRef<void()> region);

 private:
  /// Integers stand in for the types that the device lacks, or computes its own way.
  [[nodiscard]] DType within_traits(DType type) const;
  lang::Expr constant(ir::Type type);
  lang::Expr arithmetic(ir::Type type);
  lang::Expr rearrangement(ir::Type type);
  lang::Expr reinterpretation(ir::Type type);

  Dice& dice_;
  backend::Traits traits_;
  lang::Exprs pool_;
};

/// Replaces NaN, whose bits differ among devices.
lang::Expr without_nan(lang::Expr value);
/// A u32 that depends on every bit of `value`.
lang::Expr fingerprint(lang::Expr value);
/// One that suits `type`, other than Exchange.
ir::Combine any_combine(Dice& dice, ir::Type type);

}  // namespace lanefuse::test
