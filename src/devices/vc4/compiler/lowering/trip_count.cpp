#include "devices/vc4/compiler/lowering/trip_count.hpp"

#include <algorithm>
#include <bit>

namespace lanefuse::vc4::compiler {

using namespace lang;
using ir::Op;

std::optional<TripCount> TripCount::match(const TestedLoop& loop, const Polynomials& polynomials) {
  const Definitions& definitions = polynomials.definitions();
  const ir::Instruction* test = definitions.of(loop.condition);
  bool stays_if = !loop.leaves_if;
  for (; test != nullptr && test->op == Op::Not; stays_if = !stays_if) {
    test = definitions.of(test->operands[0]);
  }
  if (test == nullptr || (test->op != Op::Lt && test->op != Op::Le)) return std::nullopt;
  const ir::Value counter = test->operands[stays_if ? 0 : 1];
  const ir::Value bound = test->operands[stays_if ? 1 : 0];
  if (counter.type != int32 && counter.type != uint32) return std::nullopt;
  const auto step_of = [&](ir::Value value) {
    return polynomials.step(polynomials.of(value), *loop.loop);
  };
  const std::uint32_t step = step_of(counter).value_or(0).constant().value_or(0);
  if (!std::has_single_bit(step) || step >> 31 != 0 || step_of(bound) != 0) return std::nullopt;
  const bool is_inclusive = (test->op == Op::Le) == stays_if;
  if ((is_inclusive || step > 1) && std::ranges::any_of(loop.body, escapes)) return std::nullopt;
  return TripCount{counter, bound, is_inclusive, std::countr_zero(step)};
}

Expr TripCount::record(const TestedLoop& loop, const Definitions& definitions) const {
  Trip first(loop, definitions, loop.loop->operands);
  const Expr distance = cast(uint32, Expr(first[bound]) - Expr(first[counter]));
  const Expr later_trips = (is_inclusive ? distance : distance - 1) >> step_bits;
  return select(first.is_done(), 0, step_bits == 0 && !is_inclusive ? distance : later_trips + 1);
}

}  // namespace lanefuse::vc4::compiler
