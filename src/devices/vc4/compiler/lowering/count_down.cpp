#include <set>

#include "devices/vc4/compiler/lowering/steps.hpp"
#include "devices/vc4/compiler/lowering/transform.hpp"
#include "devices/vc4/compiler/lowering/trip_count.hpp"

namespace lanefuse::vc4::compiler {

using namespace lang;
using ir::Instruction;
using ir::Op;
using ir::Value;

namespace {

class Recounter {
 public:
  explicit Recounter(const ir::Function& kernel) : polynomials_(kernel) {}

  bool operator()(const Instruction& instruction) {
    const std::optional<TestedLoop> loop = TestedLoop::match(instruction);
    const std::optional<TripCount> count =
        loop ? TripCount::match(*loop, polynomials_) : std::nullopt;
    if (!loop || !count || !only_counts(*loop, count->counter)) return false;
    Instruction counted = {Op::Loop, instruction.results, instruction.operands,
                           instruction.attributes};
    counted.operands.push_back(count->record(*loop, polynomials_.definitions()).value());
    std::vector<Value> arguments = loop->arguments();
    const Expr left = arguments.emplace_back(builder().function().new_value(uint32));
    counted.regions.push_back(builder().region(arguments, [&] {
      transform(loop->header, *this);
      if_(left == 0, [&] { builder().append(*loop->exit); });
      transform(loop->body, *this);
      std::vector<Value> next = loop->repeat->operands;
      next.push_back((left - 1).value());
      builder().repeat(instruction.attributes.label, next);
    }));
    builder().append(std::move(counted));
    return true;
  }

 private:
  /// Whether the argument behind the counter serves only the test and its own next value.
  [[nodiscard]] bool only_counts(const TestedLoop& loop, Value counter) const {
    const Definitions& definitions = polynomials_.definitions();
    while (const Instruction* sum = definitions.of(counter, Op::Add)) counter = sum->operands[0];
    std::set<std::uint32_t> derived = {counter.id};
    int other_uses = definitions.uses(counter) - 2;
    for (const Instruction& each : loop.loop->regions[0].body) {
      if (each.op != Op::Add || !derived.contains(each.operands[0].id)) continue;
      derived.insert(each.result().id);
      other_uses += definitions.uses(each.result()) - 1;
    }
    return other_uses == 0;
  }

  Polynomials polynomials_;
};

}  // namespace

void count_down(ir::Function& kernel) { transform(kernel, Recounter(kernel)); }

}  // namespace lanefuse::vc4::compiler
