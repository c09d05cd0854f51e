// Every address reaches its port through a cast to u32, so those casts are what is rewritten,
// besides products.

#include <algorithm>

#include "devices/vc4/compiler/lowering/polynomial.hpp"
#include "devices/vc4/compiler/lowering/steps.hpp"
#include "devices/vc4/compiler/lowering/tested_loop.hpp"
#include "devices/vc4/compiler/lowering/transform.hpp"
#include "lang/vectors.hpp"

namespace lanefuse::vc4::compiler {

using namespace lang;
using ir::Instruction;
using ir::Op;
using ir::Value;

namespace {

/// Each takes a register for as long as the loop runs.
constexpr std::size_t max_offsets = 6;
constexpr std::size_t max_fixed_parts = 16;

struct Offset {
  Polynomial moving;
  Polynomial step;
  Value argument;
};

/// An address is `fixed`, plus an offset, plus `rest`.
struct Split {
  Polynomial fixed;
  Value offset;
  Polynomial rest;
};

class Stepper {
 public:
  explicit Stepper(const ir::Function& kernel) : polynomials_(kernel) {}

  bool operator()(const Instruction& instruction) {
    if (instruction.op == Op::Loop && repeats_at_end(instruction)) return step(instruction), true;
    if (!has(instruction.op, ir::Pure) || !splits_[instruction.result()]) return false;
    const Split split = splits_[instruction.result()].value_or(Split{});
    const int lanes = instruction.result().type.lanes;
    Expr moving = split.rest.record(lanes);
    if (split.offset.exists()) moving = moving + splat(split.offset, lanes);
    define(instruction.result(),
           cast(instruction.result().type, split.fixed.record(lanes) + moving));
    return true;
  }

 private:
  void step(const Instruction& loop) {
    const ir::Region& body = loop.regions[0];
    std::vector<Value> addresses;
    find(body, addresses, [](const Instruction& each) {
      return each.op == Op::Cast && each.operands[0].type.is_pointer();
    });
    const bool are_few = addresses.size() <= max_fixed_parts;
    find(body, addresses, [&](const Instruction& each) {
      return each.op == Op::Mul && (each.result().type == int32 || each.result().type == uint32) &&
             !polynomials_.definitions().constant(each.operands[1]) &&
             polynomials_.step(polynomials_.of(each.result()), loop);
    });
    std::vector<Offset> offsets;
    for (const Value address : addresses) {
      splits_[address] = split(polynomials_.of(address), loop, are_few, offsets);
    }

    Instruction stepped = {Op::Loop, loop.results, loop.operands, loop.attributes};
    std::vector<Value> arguments = body.arguments;
    for (const Offset& offset : offsets) {
      stepped.operands.push_back(at_entry(offset.moving, loop).record().value());
      arguments.push_back(offset.argument);
    }
    stepped.regions.push_back(builder().region(arguments, [&] {
      // A test at the end stays there, where it costs no second branch.
      const std::span code = std::span(body.body).first(body.body.size() - 1);
      const std::size_t ending = !code.empty() && code.back().op == Op::If ? 1 : 0;
      transform(code.first(code.size() - ending), *this);
      std::vector<Value> next = body.body.back().operands;
      for (const Offset& offset : offsets) {
        next.push_back((Expr(offset.argument) + offset.step.record()).value());
      }
      transform(code.last(ending), *this);
      builder().repeat(loop.attributes.label, next);
    }));
    builder().append(std::move(stepped));
  }

  /// Inner loops have their own turn.
  static void find(const ir::Region& region, std::vector<Value>& found,
                   FunctionRef<bool(const Instruction&)> wanted) {
    for (const Instruction& each : region.body) {
      if (wanted(each)) found.push_back(each.result());
      if (each.op == Op::Loop) continue;
      for (const ir::Region& nested : each.regions) find(nested, found, wanted);
    }
  }

  std::optional<Split> split(const Polynomial& address, const Instruction& loop,
                             bool fixes_constant, std::vector<Offset>& offsets) const {
    const auto is_fixed = [&](Polynomial::Atom atom) {
      return polynomials_.is_invariant(atom, loop);
    };
    const auto is_regular = [&](Polynomial::Atom atom) {
      return !atom.is_lane() && !atom.value.type.is_vector() &&
             polynomials_.step(Polynomial(atom), loop).has_value();
    };
    Split parts = {.fixed =
                       address.part(is_fixed) - (fixes_constant ? 0 : address.constant_term())};
    const Polynomial moving = (address - address.part(is_fixed)).part(is_regular);
    const std::optional<Polynomial> step = polynomials_.step(moving, loop);
    parts.rest = address - parts.fixed - moving;
    // Multiplying sums out anew could cost more than it saves.
    const auto is_dear = [](const auto& term) { return term.first.size() > 1; };
    if (!step || !step->all_atoms(is_regular) || parts.rest.terms().size() > 2 ||
        std::ranges::any_of(parts.rest.terms(), is_dear)) {
      return std::nullopt;
    }
    if (moving == 0) return parts;
    const auto known = std::ranges::find(offsets, moving, &Offset::moving);
    if (known == offsets.end() && offsets.size() == max_offsets) return std::nullopt;
    parts.offset =
        known != offsets.end()
            ? known->argument
            : offsets.emplace_back(Offset{moving, *step, builder().function().new_value(uint32)})
                  .argument;
    return parts;
  }

  [[nodiscard]] Polynomial at_entry(const Polynomial& moving, const Instruction& loop) const {
    Polynomial first;
    for (std::size_t i = 0; i < loop.operands.size(); ++i) {
      const Polynomial factor = moving.factor_of(polynomials_.atom(loop.regions[0].arguments[i]));
      first = first + factor * Polynomial(polynomials_.atom(loop.operands[i]));
    }
    return first;
  }

  Polynomials polynomials_;
  passes::ValueMap<std::optional<Split>> splits_;
};

}  // namespace

void step_addresses(ir::Function& kernel) { transform(kernel, Stepper(kernel)); }

}  // namespace lanefuse::vc4::compiler
