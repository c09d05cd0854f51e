#include "devices/vc4/compiler/lowering/polynomial.hpp"

#include <algorithm>
#include <ranges>

#include "devices/vc4/compiler/lowering/transform.hpp"
#include "lang/vectors.hpp"
#include "passes/swizzles.hpp"
#include "passes/tracked_undefined.hpp"

namespace lanefuse::vc4::compiler {

using namespace lang;
using ir::Instruction;
using ir::Op;
using ir::Value;

namespace {

/// Anything larger is an atom.
constexpr std::size_t max_terms = 16;
constexpr std::size_t max_degree = 3;

bool is_word(ir::Type type) {
  return type.is_pointer() || (type.is_int() && itemsize(type.element) == 4);
}

}  // namespace

void Polynomial::add(const Product& product, std::uint32_t times) {
  const std::uint32_t sum = terms_[product] += times;
  if (sum == 0) terms_.erase(product);
}

std::optional<std::uint32_t> Polynomial::constant() const {
  return all_atoms([](Atom) { return false; }) ? std::optional(constant_term()) : std::nullopt;
}

std::uint32_t Polynomial::constant_term() const {
  const auto found = terms_.find({});
  return found == terms_.end() ? 0 : found->second;
}

bool Polynomial::all_atoms(FunctionRef<bool(Atom)> wanted) const {
  return std::ranges::all_of(
      terms_, [&](const auto& term) { return std::ranges::all_of(term.first, wanted); });
}

Polynomial Polynomial::part(FunctionRef<bool(Atom)> wanted) const {
  Polynomial chosen;
  for (const auto& [product, times] : terms_) {
    if (std::ranges::all_of(product, wanted)) chosen.add(product, times);
  }
  return chosen;
}

Polynomial Polynomial::factor_of(Atom atom) const {
  Polynomial factor;
  for (const auto& [product, times] : terms_) {
    Product rest = product;
    const auto found = std::ranges::find(rest, atom);
    if (found == rest.end()) continue;
    rest.erase(found);
    factor.add(rest, times);
  }
  return factor;
}

Expr Polynomial::record(int lanes) const {
  const auto of_atom = [&](Atom atom) {
    return atom.is_lane() ? passes::lane_numbers(uint32, lanes)
                          : splat(cast_lanes(uint32, atom.value), lanes);
  };
  // The constant comes last, so that sums that differ only in that share the rest.
  Expr sum = lang::constant({uint32, lanes}, 0);
  for (const auto& [product, times] : terms_) {
    if (product.empty()) continue;
    Expr term = lang::constant({uint32, lanes}, times);
    for (const Atom atom : std::views::reverse(product)) term = term * of_atom(atom);
    sum = sum + term;
  }
  return sum + constant_term();
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
  for (const auto& [product, times] : b.terms_) a.add(product, times);
  return a;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial result;
  for (const auto& [left, left_times] : a.terms_) {
    for (const auto& [right, right_times] : b.terms_) {
      Polynomial::Product product(left.size() + right.size());
      std::ranges::merge(left, right, product.begin(), std::greater());
      result.add(product, left_times * right_times);
    }
  }
  return result;
}

Polynomials::Polynomials(const ir::Function& function) : definitions_(function) {
  ir::walk(function.body, [&](const Instruction& each) {
    if (!has(each.op, ir::Pure) || !is_word(each.result().type)) return;
    std::optional<Polynomial> expanded = expand(each);
    const auto is_high = [](const auto& term) { return term.first.size() > max_degree; };
    if (!expanded || expanded->terms().size() > max_terms ||
        std::ranges::any_of(expanded->terms(), is_high))
      return;
    known_[each.result()] = std::move(expanded);
  });
}

Polynomial Polynomials::of(Value value) const {
  return known_[value].value_or(Polynomial(atom(value)));
}

std::optional<Polynomial> Polynomials::expand(const Instruction& instruction) const {
  const std::vector<Value>& operands = instruction.operands;
  const auto in = [&](int i) { return of(operands[i]); };
  switch (instruction.op) {
    case Op::Const:
      if (passes::is_tracked_undefined(instruction)) return std::nullopt;
      return static_cast<std::uint32_t>(instruction.attributes.imm);
    case Op::Add: return in(0) + in(1);
    case Op::Sub: return in(0) - in(1);
    case Op::Neg: return 0 - in(0);
    case Op::Mul: return in(0) * in(1);
    case Op::PtrAdd: return in(0) + in(1) * static_cast<std::uint32_t>(instruction.attributes.imm);
    case Op::Pack: return expand_lanes(instruction);
    case Op::Shl: {
      const std::optional<std::uint32_t> count = definitions_.constant(operands[1]);
      return count ? std::optional(in(0) * (1U << *count % 32)) : std::nullopt;
    }
    case Op::Select: return operands[1] == operands[2] ? std::optional(in(1)) : std::nullopt;
    case Op::Splat:
    case Op::Cast:
    case Op::Bitcast: return is_word(operands[0].type) ? std::optional(in(0)) : std::nullopt;
    default: return std::nullopt;
  }
}

std::optional<Polynomial> Polynomials::expand_lanes(const Instruction& pack) const {
  const std::optional<std::uint32_t> first = definitions_.constant(pack.operands[0]);
  const std::optional<std::uint32_t> second = definitions_.constant(pack.operands[1]);
  if (!first || !second) return std::nullopt;
  const std::uint32_t step = *second - *first;
  for (std::uint32_t k = 2; k < pack.operands.size(); ++k) {
    if (definitions_.constant(pack.operands[k]) != *first + k * step) return std::nullopt;
  }
  return *first + Polynomial(Polynomial::lane) * step;
}

std::optional<Polynomial> Polynomials::step(const Polynomial& moving,
                                            const Instruction& loop) const {
  const auto is_fixed = [&](Polynomial::Atom each) { return is_invariant(each, loop); };
  const ir::Region& body = loop.regions[0];
  Polynomial rest = moving;
  Polynomial total;
  for (std::size_t i = 0; i < body.arguments.size(); ++i) {
    const Polynomial argument(atom(body.arguments[i]));
    const Polynomial factor = moving.factor_of(atom(body.arguments[i]));
    if (factor == 0) continue;
    const Polynomial own_step = of(body.body.back().operands[i]) - argument;
    if (!factor.all_atoms(is_fixed) || !own_step.all_atoms(is_fixed)) return std::nullopt;
    total = total + factor * own_step;
    rest = rest - factor * argument;
  }
  return rest.all_atoms(is_fixed) ? std::optional(total) : std::nullopt;
}

}  // namespace lanefuse::vc4::compiler
