// A construct that holds a convergent operation is "shared": all items go through all of it, and
// its loops run until none is left in them. A jump to it only notes in a variable what the item now
// waits for, and the code between shared instructions is skipped by items that wait.

#include <algorithm>

#include "passes/emulation.hpp"
#include "passes/group_exchange.hpp"
#include "passes/rebuild.hpp"
#include "passes/rewrite.hpp"
#include "passes/uniformity.hpp"

namespace lanefuse::passes {

using namespace lang;
using ir::Instruction;
using ir::Label;
using ir::Op;
using ir::Region;

namespace {

constexpr int running = 0;
constexpr int returned = -1;
int at_end_of(Label label) { return 3 * static_cast<int>(label) + 1; }
int at_start_of(Label loop) { return 3 * static_cast<int>(loop) + 2; }
int at_else_of(Label label) { return 3 * static_cast<int>(label) + 3; }

bool is_convergent(const Instruction& instruction) { return has(instruction.op, ir::Convergent); }

bool is_shared(const Instruction& instruction) {
  const auto shares = [](const Region& region) { return contains(region, is_convergent); };
  return is_convergent(instruction) || std::ranges::any_of(instruction.regions, shares);
}

bool is_shared_loop(const Instruction& each) { return each.op == Op::Loop && is_shared(each); }

class Converger {
 public:
  Converger(const Region& body, int max_group_size, Expr exists)
      : exchange_(body, max_group_size, contains(body, is_shared_loop)),
        waits_(select(exists, constant(int32, running), returned)),
        shared_(builder().function().label_count) {
    ir::walk(body, [&](const Instruction& each) {
      for (const ir::Value operand : each.operands) ++uses_[operand];
    });
  }

  void emit_region(Region& region) {
    std::span<Instruction> rest = region.body;
    while (!rest.empty()) {
      const std::size_t own = std::ranges::find_if(rest, is_shared) - rest.begin();
      emit_own(rest.first(own));
      if (own == rest.size()) break;
      emit_shared(rest[own]);
      rest = rest.subspan(own + 1);
    }
  }

 private:
  /// The variables that a shared construct's jumps set.
  struct Receivers {
    std::vector<Var> results;
    std::vector<Var> arguments;
  };

  [[nodiscard]] Expr is_running() const { return waits_.get() == running; }
  void resume(int place) const { waits_.set(select(waits_.get() == place, running, waits_.get())); }

  static std::vector<Var> variables_for(const std::vector<ir::Value>& values) {
    std::vector<Var> variables;
    variables.reserve(values.size());
    for (const ir::Value value : values) variables.emplace_back(from_bits(value.type, 0));
    return variables;
  }

  void read(const std::vector<Var>& variables, const std::vector<ir::Value>& values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      values_.replace(values[i], variables[i].get().value());
    }
  }

  static void assign(const std::vector<Var>& variables, const std::vector<ir::Value>& values) {
    for (std::size_t i = 0; i < values.size(); ++i) variables[i].set(Expr(values[i]));
  }

  /// The results of `run` that are used after it.
  std::vector<ir::Value> exports(std::span<const Instruction> run) {
    const auto count = [&](const Instruction& each) {
      for (const ir::Value operand : each.operands) --uses_[operand];
    };
    for (const Instruction& each : run) {
      count(each);
      for (const Region& nested : each.regions) ir::walk(nested, count);
    }
    std::vector<ir::Value> exported;
    for (const Instruction& each : run) {
      for (const ir::Value result : each.results) {
        if (uses_[result] > 0) exported.push_back(result);
      }
    }
    return exported;
  }

  /// Constants, ids and arrays need no guard, and would be harder to optimise behind one.
  static bool is_harmless(const Instruction& each) {
    return each.operands.empty() && (has(each.op, ir::Pure) || each.op == Op::Alloc);
  }

  void emit_own(std::span<Instruction> all) {
    std::vector<Instruction> guarded;
    for (Instruction& each : all) {
      if (is_harmless(each)) {
        builder().append(std::move(each));
      } else {
        guarded.push_back(std::move(each));
      }
    }
    if (!guarded.empty()) emit_guarded(guarded);
  }

  void emit_guarded(std::span<Instruction> run) {
    const std::vector<ir::Value> exported = exports(run);
    const std::vector<Var> variables = variables_for(exported);
    const auto fill = [&](Label guard) {
      const bool ends_region = has(run.back().op, ir::Terminator);
      for (Instruction& each : run.first(run.size() - (ends_region ? 1 : 0))) copy(each, guard);
      assign(variables, exported);
      if (ends_region) copy(run.back(), guard);
      return std::vector<ir::Value>{};
    };
    builder().if_(is_running().value(), {}, fill, [](Label) { return std::vector<ir::Value>{}; });
    read(variables, exported);
  }

  void copy(Instruction& instruction, Label guard) {
    values_.apply(instruction);
    const Op op = instruction.op;
    const Label label = instruction.attributes.label;
    if (op == Op::Return) {
      waits_.set(returned);
      return builder().exit(guard);
    }
    if (has(op, ir::Terminator) && shared_[label]) {
      const Receivers& receivers = *shared_[label];
      assign(op == Op::Exit ? receivers.results : receivers.arguments, instruction.operands);
      waits_.set(op == Op::Exit ? at_end_of(label) : at_start_of(label));
      return builder().exit(guard);
    }
    for (Region& nested : instruction.regions) {
      nested = builder().region(nested.arguments, [&] {
        for (Instruction& each : nested.body) copy(each, guard);
      });
    }
    builder().append(std::move(instruction));
  }

  void emit_shared(Instruction& instruction) {
    values_.apply(instruction);
    if (instruction.op == Op::Barrier) return barrier();
    if (instruction.regions.empty()) {
      const Expr result = exchange_.subgroup_operation(instruction, is_running());
      return values_.replace(instruction.result(), result.value());
    }
    const Label label = instruction.attributes.label;
    Region& first = instruction.regions[0];
    const Receivers& receivers = shared_[label].emplace(
        Receivers{variables_for(instruction.results), variables_for(first.arguments)});
    if (instruction.op == Op::Loop) {
      assign(receivers.arguments, instruction.operands);
      while_([&] { return exchange_.any(is_running()); },
             [&] {
               read(receivers.arguments, first.arguments);
               emit_region(first);
               resume(at_start_of(label));
             });
    } else if (instruction.op == Op::If) {
      const Expr declines = is_running() & !Expr(instruction.operands[0]);
      waits_.set(select(declines, at_else_of(label), waits_.get()));
      emit_region(first);
      resume(at_else_of(label));
      emit_region(instruction.regions[1]);
    } else {
      emit_region(first);
    }
    resume(at_end_of(label));
    read(receivers.results, instruction.results);
  }

  GroupExchange exchange_;
  Var waits_;
  std::vector<std::optional<Receivers>> shared_;
  ValueMap<int> uses_;
  Substitution values_;
};

}  // namespace

bool barriers_are_uniform(ir::Function kernel) {
  // Much OpenCL C breaks its promise by returning where an id is out of range.
  const bool is_trusted = kernel.whole_groups || !ir::returns_early(kernel);
  const auto is_doubtful_barrier = [&](const Instruction& each) {
    return each.op == Op::Barrier && !(is_trusted && (each.attributes.flags & ir::AllItems) != 0);
  };
  if (!contains(kernel.body, is_doubtful_barrier)) return true;
  // The analysis knows no returns.
  const Label end = kernel.new_label();
  ir::walk(kernel.body, [&](Instruction& each) {
    if (each.op == Op::Return) each = {.op = Op::Exit, .attributes = {.label = end}};
  });
  Instruction whole = {.op = Op::Block, .attributes = {.label = end}};
  whole.regions.push_back(std::move(kernel.body));
  kernel.body = {};
  kernel.body.body.push_back(std::move(whole));
  kernel.body.body.push_back({.op = Op::Return});

  const UniformityAnalysis analysis(kernel);
  return !contains(kernel.body, [&](const Instruction& each) {
    const auto doubts = [&](const Region& region) { return contains(region, is_doubtful_barrier); };
    return !each.regions.empty() &&
           analysis.flow(each.attributes.label).uniformity > Uniformity::Group &&
           std::ranges::any_of(each.regions, doubts);
  });
}

void converge(ir::Function& kernel, int max_group_size, FunctionRef<Expr()> exists) {
  rebuild(kernel,
          [&](Region& body) { Converger(body, max_group_size, exists()).emit_region(body); });
}

}  // namespace lanefuse::passes
