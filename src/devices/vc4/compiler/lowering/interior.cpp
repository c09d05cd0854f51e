#include "devices/vc4/compiler/lowering/interior.hpp"

#include "devices/vc4/compiler/lowering/transform.hpp"

namespace lanefuse::vc4::compiler {

using namespace lang;
using ir::Instruction;
using ir::Op;

namespace {

/// A constant up to this is taken for a lower edge, and anything else for an upper one. A wrong
/// guess costs only speed.
constexpr std::int32_t max_margin = 15;
/// Ids, limits and offsets within these cannot overflow when added.
constexpr std::int32_t max_id = 1 << 29;
constexpr std::int32_t max_offset = 1 << 20;

struct ShiftedId {
  int dimension = 0;
  std::int32_t by = 0;
};

class Assumer {
 public:
  explicit Assumer(const ir::Function& kernel) : polynomials_(kernel) {}

  bool assume(const Instruction& test) {
    const bool is_extreme = test.op == Op::Min || test.op == Op::Max;
    if (!is_extreme && info(test.op).rule != ir::Rule::Compare) return false;
    const ir::Type type = test.operands[0].type;
    if (type != int32 && type != uint32) return false;
    for (const int side : {0, 1}) {
      const std::optional<ShiftedId> id = as_id(test.operands[side]);
      const Polynomial limit = polynomials_.of(test.operands[1 - side]);
      if (!id || !limit.all_atoms([](Polynomial::Atom atom) { return atom.position == 0; }))
        continue;
      const std::uint32_t margin = limit.constant().value_or(max_margin + 1);
      const bool is_begin =
          type == int32 ? static_cast<std::int32_t>(margin) <= max_margin : margin <= max_margin;
      const bool left_is_less = (side == 0) != is_begin;
      // Whether the result is the same where the two are equal.
      const bool includes_limit =
          is_extreme || (test.op == Op::Le ? left_is_less : test.op == Op::Lt && !left_is_less);
      edges_.push_back({id->dimension, is_begin, limit, type.element,
                        (includes_limit != is_begin ? 1 : 0) - id->by});
      if (type == uint32) edges_.push_back({id->dimension, true, 0, int32, -id->by});
      define(test.result(), outcome(test, left_is_less));
      return true;
    }
    return false;
  }

  std::vector<Edge> take() { return std::move(edges_); }

 private:
  static Expr outcome(const Instruction& test, bool left_is_less) {
    switch (test.op) {
      case Op::Min: return test.operands[left_is_less ? 0 : 1];
      case Op::Max: return test.operands[left_is_less ? 1 : 0];
      case Op::Eq: return constant(bool_, 0);
      case Op::Ne: return constant(bool_, 1);
      default: return constant(bool_, left_is_less ? 1 : 0);
    }
  }

  [[nodiscard]] std::optional<ShiftedId> as_id(ir::Value value) const {
    const Polynomial shifted = polynomials_.of(value);
    const auto by = static_cast<std::int32_t>(shifted.constant_term());
    const Polynomial id = shifted - shifted.constant_term();
    if (id.terms().size() != 1 || by < -max_offset || by > max_offset) return std::nullopt;
    const Polynomial::Atom atom = id.terms().begin()->first.front();
    const Instruction* source =
        id == Polynomial(atom) ? polynomials_.definitions().of(atom.value, Op::GlobalId) : nullptr;
    if (source == nullptr) return std::nullopt;
    return ShiftedId{static_cast<int>(source->attributes.imm), by};
  }

  Polynomials polynomials_;
  std::vector<Edge> edges_;
};

}  // namespace

std::vector<Edge> assume_interior(ir::Function& kernel) {
  Assumer assumer(kernel);
  transform(kernel, [&](const Instruction& each) { return assumer.assume(each); });
  return assumer.take();
}

IdRange record_interior(std::span<const Edge> edges, int dimension) {
  IdRange range = {constant(int32, 0), constant(int32, max_id)};
  for (const Edge& edge : edges) {
    if (edge.dimension != dimension) continue;
    const Expr limit = cast(int32, min(cast(edge.type, edge.limit.record()), max_id));
    const Expr place = max(limit, -max_id) + edge.offset;
    if (edge.is_begin) {
      range.begin = max(range.begin, place);
    } else {
      range.end = min(range.end, place);
    }
  }
  return range;
}

}  // namespace lanefuse::vc4::compiler
