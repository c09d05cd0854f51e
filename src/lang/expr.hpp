#pragma once

// The kernel language with types known only at run time, which is how templates and mathlib need
// it. The public Val<T> is a typed layer over the same recording.

#include <concepts>
#include <span>
#include <string>
#include <vector>

#include "ir/builder.hpp"

namespace lanefuse::lang {

/// While `record` runs `body`, this thread's operations append to the function. Recordings nest.
/// A body that is left unterminated returns the values it gives.
ir::Function record(std::string name, FunctionRef<std::vector<ir::Value>()> body);
/// The innermost recording's builder. Throws InvalidArgument when there is none.
ir::Builder& builder();

/// An immutable value.
class Expr {
 public:
  Expr() = default;
  Expr(ir::Value value) : value_(value) {}

  [[nodiscard]] ir::Value value() const { return value_; }
  [[nodiscard]] ir::Type type() const { return value_.type; }
  [[nodiscard]] DType dtype() const { return value_.type.element; }
  [[nodiscard]] bool exists() const { return value_.exists(); }

 private:
  ir::Value value_;
};

using Exprs = std::vector<Expr>;

/// An Expr, or a host number that takes the type of the Expr it is used with.
class Term {
 public:
  Term(Expr expr) : expr_(expr) {}
  template <std::integral T>
  Term(T number) : integer_(static_cast<std::int64_t>(number)) {}
  template <std::floating_point T>
  Term(T number) : real_(number), is_real_(true) {}

  [[nodiscard]] Expr expr() const { return expr_; }
  [[nodiscard]] Expr as(ir::Type type) const;

 private:
  Expr expr_;
  std::int64_t integer_ = 0;
  double real_ = 0;
  bool is_real_ = false;
};

/// Adds a parameter to the function being recorded; `value` is filled in from `type`.
Expr parameter(ir::Type type, ir::Parameter description);

inline Expr constant(ir::Type type, Term number) { return number.as(type); }
Expr from_bits(ir::Type type, ir::Bits bits);

/// Operands that are Exprs must have one type: nothing is promoted.
Expr apply(ir::Op op, std::initializer_list<Term> operands, std::uint8_t flags = 0);
Expr select(Expr condition, Term if_true, Term if_false);
Expr cast(ir::Type type, Expr value);
Expr bitcast(ir::Type type, Expr value);

inline Expr operator+(Term a, Term b) { return apply(ir::Op::Add, {a, b}); }
inline Expr operator-(Term a, Term b) { return apply(ir::Op::Sub, {a, b}); }
inline Expr operator*(Term a, Term b) { return apply(ir::Op::Mul, {a, b}); }
inline Expr operator/(Term a, Term b) { return apply(ir::Op::Div, {a, b}); }
inline Expr operator%(Term a, Term b) { return apply(ir::Op::Rem, {a, b}); }
inline Expr operator&(Term a, Term b) { return apply(ir::Op::And, {a, b}); }
inline Expr operator|(Term a, Term b) { return apply(ir::Op::Or, {a, b}); }
inline Expr operator^(Term a, Term b) { return apply(ir::Op::Xor, {a, b}); }
inline Expr operator<<(Term a, Term b) { return apply(ir::Op::Shl, {a, b}); }
inline Expr operator>>(Term a, Term b) { return apply(ir::Op::Shr, {a, b}); }
inline Expr operator==(Term a, Term b) { return apply(ir::Op::Eq, {a, b}); }
inline Expr operator!=(Term a, Term b) { return apply(ir::Op::Ne, {a, b}); }
inline Expr operator<(Term a, Term b) { return apply(ir::Op::Lt, {a, b}); }
inline Expr operator<=(Term a, Term b) { return apply(ir::Op::Le, {a, b}); }
inline Expr operator>(Term a, Term b) { return apply(ir::Op::Lt, {b, a}); }
inline Expr operator>=(Term a, Term b) { return apply(ir::Op::Le, {b, a}); }
inline Expr operator-(Expr a) { return apply(ir::Op::Neg, {a}); }
inline Expr operator~(Expr a) { return apply(ir::Op::Not, {a}); }
inline Expr operator!(Expr a) { return apply(ir::Op::Not, {a}); }

inline Expr min(Term a, Term b) { return apply(ir::Op::Min, {a, b}); }
inline Expr max(Term a, Term b) { return apply(ir::Op::Max, {a, b}); }
inline Expr abs(Expr a) { return apply(ir::Op::Abs, {a}); }
inline Expr fma(Term a, Term b, Term c) { return apply(ir::Op::Fma, {a, b, c}); }
inline Expr is_nan(Expr a) { return apply(ir::Op::Ne, {a, a}); }

Expr pack(std::span<const Expr> lanes);
Expr extract(Expr vector, int lane);

/// GlobalId and its kin.
Expr query(ir::Op op, DType type, int dimension = 0);
Expr shuffle(Expr value, Expr lane);
Expr subgroup_reduce(ir::Combine combine, Expr value);
/// Every item of the group must reach it.
void barrier();

Expr allocate(ir::Space space, DType element, std::int64_t count, std::string name);
/// The pointer `index` elements further on.
Expr advance(Expr pointer, Expr index, DType element);
/// Aligned to one element unless `align` says more.
Expr load(ir::Type type, Expr pointer, int align = 0);
void store(Expr pointer, Expr value, int align = 0, std::uint8_t flags = 0);
void prefetch(Expr pointer);

/// Relaxed unless `order` says otherwise. A pointer to local memory gives them the group's scope.
Expr atomic_load(ir::Type type, Expr pointer, ir::Order order = ir::Order::Relaxed);
void atomic_store(Expr pointer, Expr value, ir::Order order = ir::Order::Relaxed);
/// These two give the old value.
Expr atomic(ir::Combine combine, Expr pointer, Expr value, ir::Order order = ir::Order::Relaxed);
Expr atomic_cas(Expr pointer, Expr expected, Expr desired, ir::Order order = ir::Order::Relaxed);

Exprs call(const ir::Function& callee, std::span<const Expr> arguments);
std::vector<ir::Value> values_of(std::span<const Expr> exprs);

}  // namespace lanefuse::lang
