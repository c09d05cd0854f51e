#pragma once

// 32-bit integers and addresses as sums of products, modulo 2^32. That shows how far apart two
// addresses are, and how one moves from lane to lane and from trip to trip.

#include <map>
#include <optional>

#include "devices/vc4/compiler/definitions.hpp"
#include "lang/expr.hpp"

namespace lanefuse::vc4::compiler {

class Polynomial {
 public:
  /// A value that is not taken apart, by its place in the text. `lane` is each lane's number.
  struct Atom {
    int position = 0;
    ir::Value value;

    [[nodiscard]] bool is_lane() const { return !value.exists(); }
    friend bool operator==(const Atom& a, const Atom& b) { return a.value == b.value; }
    /// Later ones are greater.
    friend auto operator<=>(const Atom& a, const Atom& b) {
      return std::pair(a.position, a.value.id) <=> std::pair(b.position, b.value.id);
    }
  };
  /// Latest first, so that the terms are in the order in which they can be computed.
  using Product = std::vector<Atom>;
  static const Atom lane;

  Polynomial(std::uint32_t constant = 0) { add({}, constant); }
  explicit Polynomial(Atom atom) { add({atom}, 1); }

  [[nodiscard]] const std::map<Product, std::uint32_t>& terms() const { return terms_; }
  [[nodiscard]] std::optional<std::uint32_t> constant() const;
  [[nodiscard]] std::uint32_t constant_term() const;
  [[nodiscard]] bool all_atoms(FunctionRef<bool(Atom)> wanted) const;
  /// The terms all of whose atoms are `wanted`.
  [[nodiscard]] Polynomial part(FunctionRef<bool(Atom)> wanted) const;
  /// What multiplies `atom` in the terms that have it.
  [[nodiscard]] Polynomial factor_of(Atom atom) const;

  /// Records it as a u32 of that many lanes.
  [[nodiscard]] lang::Expr record(int lanes = 1) const;

  friend Polynomial operator+(Polynomial a, const Polynomial& b);
  friend Polynomial operator-(const Polynomial& a, const Polynomial& b) { return a + b * ~0U; }
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  friend bool operator==(const Polynomial&, const Polynomial&) = default;

 private:
  void add(const Product& product, std::uint32_t times);

  std::map<Product, std::uint32_t> terms_;
};

inline const Polynomial::Atom Polynomial::lane = {};

/// The polynomial of each integer and pointer of a function, which must stay as it is meanwhile.
class Polynomials {
 public:
  explicit Polynomials(const ir::Function& function);

  [[nodiscard]] const Definitions& definitions() const { return definitions_; }
  [[nodiscard]] Polynomial of(ir::Value value) const;
  [[nodiscard]] Polynomial::Atom atom(ir::Value value) const {
    return {definitions_.position(value), value};
  }
  [[nodiscard]] bool is_invariant(Polynomial::Atom atom, const ir::Instruction& loop) const {
    return atom.is_lane() || !definitions_.is_inside(atom.value, loop);
  }

  /// What each trip adds to a polynomial, if that is always the same. The loop's only `repeat` must
  /// be its last instruction.
  [[nodiscard]] std::optional<Polynomial> step(const Polynomial& moving,
                                               const ir::Instruction& loop) const;

 private:
  [[nodiscard]] std::optional<Polynomial> expand(const ir::Instruction& instruction) const;
  [[nodiscard]] std::optional<Polynomial> expand_lanes(const ir::Instruction& pack) const;

  Definitions definitions_;
  passes::ValueMap<std::optional<Polynomial>> known_;
};

}  // namespace lanefuse::vc4::compiler
