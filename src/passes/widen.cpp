// Control flow for a subgroup. A construct in which lanes stay together keeps its branches. In any
// other, a jump only notes which lanes took it and what they carry, and the code falls through.
// These notes are variables, which a later pass promotes.
//
// Code that is not harmless when idle is branched around unless some lane is running, so uniform
// loads, loops and barriers never run for nobody.

#include <algorithm>
#include <optional>
#include <utility>

#include "passes/rebuild.hpp"
#include "passes/swizzles.hpp"
#include "passes/vectorize_steps.hpp"
#include "passes/widen_instruction.hpp"

namespace lanefuse::passes {

using namespace lang;
using ir::Instruction;
using ir::Op;
using ir::Value;

namespace {

/// Up to this many instructions cost less than a branch that may be mispredicted.
constexpr int max_idle_instructions = 24;

Expr any(Mask mask) { return reduce_lanes(ir::Combine::Or, mask); }

/// Where masked jumps arrive: the end of a construct, or the start of a loop.
struct Junction {
  std::optional<Var> lanes;
  std::vector<Var> values;
  /// A jump inside more loops than this may be taken again after other lanes have arrived.
  int loop_depth = 0;
  bool has_arrivals = false;
};

struct Target {
  const Instruction* construct = nullptr;
  Junction end;
  Junction start;
};

class Widener {
 public:
  Widener(const UniformityAnalysis& analysis, int width, ir::Label label_count,
          std::optional<ir::Label> always_taken, bool prefers_gathers)
      : analysis_(analysis),
        values_(analysis, width, prefers_gathers),
        targets_(label_count),
        always_taken_(always_taken) {}

  /// For a region in which no lane can leave before the others.
  void widen_together(const ir::Region& region, Mask mask) {
    for (const Instruction& instruction : region.body) widen_one(instruction, mask);
  }

 private:
  [[nodiscard]] const Flow& flow(const Instruction& instruction) const {
    return analysis_.flow(instruction.attributes.label);
  }

  [[nodiscard]] Expr explicit_mask(Mask mask) const {
    return mask.exists() ? mask : constant({bool_, values_.width()}, 1);
  }

  [[nodiscard]] Expr no_lanes() const { return constant({bool_, values_.width()}, 0); }

  /// Gives the lanes that go on to the next instruction.
  Mask widen_one(const Instruction& instruction, Mask mask) {
    builder().set_location(instruction.location);
    if (has(instruction.op, ir::Structured)) {
      targets_[instruction.attributes.label].construct = &instruction;
      if (flow(instruction).diverges()) return masked_construct(instruction, mask);
      plain_construct(instruction, mask);
    } else if (instruction.op == Op::Exit || instruction.op == Op::Repeat) {
      jump(instruction, mask);
    } else {
      widen_instruction(instruction, mask, values_);
    }
    return mask;
  }

  [[nodiscard]] Exprs carry(const std::vector<Value>& operands,
                            const std::vector<Value>& receivers) const {
    Exprs carried(operands.size());
    for (std::size_t i = 0; i < carried.size(); ++i) {
      carried[i] = values_.carry(operands[i], receivers[i]);
    }
    return carried;
  }

  [[nodiscard]] std::vector<Value> fresh_values(std::vector<Value> receivers) const {
    for (Value& each : receivers) each = builder().function().new_value(values_.carried_type(each));
    return receivers;
  }

  void receive(const std::vector<Value>& receivers, const std::vector<Value>& carried) {
    for (std::size_t i = 0; i < carried.size(); ++i) values_.receive(receivers[i], carried[i]);
  }

  void receive(const std::vector<Value>& receivers, const Junction& junction) {
    for (std::size_t i = 0; i < receivers.size(); ++i) {
      values_.receive(receivers[i], junction.values[i].get());
    }
  }

  void plain_construct(const Instruction& construct, Mask mask) {
    const bool is_loop = construct.op == Op::Loop;
    Instruction wide = {construct.op, fresh_values(construct.results), {}, construct.attributes};
    if (construct.op == Op::If) wide.operands = {values_.uniform(construct.operands[0]).value()};
    if (is_loop)
      wide.operands = values_of(carry(construct.operands, construct.regions[0].arguments));
    for (const ir::Region& region : construct.regions) {
      const std::vector<Value> arguments = fresh_values(region.arguments);
      wide.regions.push_back(builder().region(arguments, [&] {
        receive(region.arguments, arguments);
        widen_together(region, mask);
      }));
    }
    const std::vector<Value> results = wide.results;
    builder().append(std::move(wide));
    receive(construct.results, results);
  }

  void jump(const Instruction& jump, Mask mask) {
    Target& target = targets_[jump.attributes.label];
    const bool repeats = jump.op == Op::Repeat;
    const Instruction& construct = *target.construct;
    const Exprs carried =
        carry(jump.operands, repeats ? construct.regions[0].arguments : construct.results);
    if (!flow(jump).diverges()) {
      return builder().emit_effect(jump.op, values_of(carried), jump.attributes);
    }
    Junction& junction = repeats ? target.start : target.end;
    const bool is_first = !junction.has_arrivals && junction.loop_depth == loop_depth_;
    const Expr lanes = explicit_mask(mask);
    junction.has_arrivals = true;
    if (junction.lanes) junction.lanes->set(junction.lanes->get() | lanes);
    for (std::size_t i = 0; i < carried.size(); ++i) {
      const Var& variable = junction.values[i];
      variable.set(is_first ? carried[i] : select(lanes, carried[i], variable.get()));
    }
  }

  Mask masked_construct(const Instruction& construct, Mask mask) {
    Junction& end = targets_[construct.attributes.label].end;
    end.loop_depth = loop_depth_;
    if (flow(construct).escaped) end.lanes.emplace(no_lanes());
    for (const Value result : construct.results) {
      end.values.emplace_back(from_bits(values_.carried_type(result), 0));
    }
    if (construct.op == Op::Loop) {
      masked_loop(construct, mask);
    } else if (construct.op == Op::If) {
      masked_if(construct, mask);
    } else {
      widen_apart(construct.regions[0], mask, false);
    }
    receive(construct.results, end);
    return end.lanes ? end.lanes->get() : mask;
  }

  void masked_if(const Instruction& branch, Mask mask) {
    const Value condition = branch.operands[0];
    if (values_.shape(condition).is_uniform()) {
      return if_(
          values_.uniform(condition), [&] { widen_apart(branch.regions[0], mask, false); },
          [&] { widen_apart(branch.regions[1], mask, false); });
    }
    widen_apart(branch.regions[0], both(mask, values_.vector(condition)),
                branch.attributes.label != always_taken_);
    widen_apart(branch.regions[1], both(mask, !values_.vector(condition)), true);
  }

  void masked_loop(const Instruction& loop, Mask mask) {
    const ir::Region& body = loop.regions[0];
    Junction& start = targets_[loop.attributes.label].start;
    start.loop_depth = ++loop_depth_;
    start.lanes.emplace(explicit_mask(mask));
    for (const Expr initial : carry(loop.operands, body.arguments))
      start.values.emplace_back(initial);
    builder().loop({}, {}, [&](ir::Label label, std::span<const Value>) {
      const Mask running = start.lanes->get();
      start.lanes->set(no_lanes());
      receive(body.arguments, start);
      widen_apart(body, running, false);
      if_(!any(start.lanes->get()), [&] { builder().exit(label); });
      return std::vector<Value>{};
    });
    --loop_depth_;
  }

  /// For a region of a construct that diverges.
  void widen_apart(const ir::Region& region, Mask mask, bool may_be_idle) {
    builder().block({}, [&](ir::Label skip) {
      for (std::span rest = region.body; !rest.empty(); rest = rest.subspan(1)) {
        if (may_be_idle && !may_run_idle(rest)) {
          if_(!any(mask), [&] { builder().exit(skip); });
          may_be_idle = false;
        }
        const Mask before = std::exchange(mask, widen_one(rest.front(), mask));
        may_be_idle |= mask.value() != before.value();
      }
      return std::vector<Value>{};
    });
  }

  [[nodiscard]] bool may_run_idle(std::span<const Instruction> code) const {
    int budget = max_idle_instructions;
    return fits_idle(code, budget);
  }

  bool fits_idle(std::span<const Instruction> code, int& budget) const {
    return std::ranges::all_of(code, [&](const Instruction& instruction) {
      if (--budget < 0 || instruction.op == Op::Loop) return false;
      if (has(instruction.op, ir::Terminator)) return true;
      if (instruction.regions.empty()) return is_harmless_when_idle(instruction, values_);
      return std::ranges::all_of(instruction.regions, [&](const ir::Region& each) {
        return fits_idle(each.body, budget);
      });
    });
  }

  const UniformityAnalysis& analysis_;
  WideValues values_;
  std::vector<Target> targets_;
  std::optional<ir::Label> always_taken_;
  /// Counts masked loops alone: no masked jump leaves any other.
  int loop_depth_ = 0;
};

}  // namespace

void widen(ir::Function& kernel, int width, std::optional<ir::Label> always_taken,
           bool prefers_gathers) {
  const UniformityAnalysis analysis(kernel);
  Widener widener(analysis, width, kernel.label_count, always_taken, prefers_gathers);
  rebuild(kernel, [&](ir::Region& body) { widener.widen_together(body, {}); });
}

}  // namespace lanefuse::passes
