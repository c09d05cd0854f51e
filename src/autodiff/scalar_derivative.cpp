// Between one parameter and one result the Jacobian is a number, and so its own transpose. The
// cotangent can therefore be carried forwards as a tangent, which needs no record of branches or
// loops.

#include "autodiff/scalar_derivative.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "autodiff/tangents.hpp"
#include "passes/passes.hpp"
#include "passes/rebuild.hpp"

namespace lanefuse::autodiff {

using ir::Instruction;
using ir::Op;
using lang::Expr;

namespace {

/// How values flow into one another, through operations and through control flow.
class Flows {
 public:
  explicit Flows(const ir::Function& function)
      : function_(function), constructs_(function.label_count) {
    ir::walk(function.body, [&](const Instruction& instruction) {
      if (has(instruction.op, ir::Structured))
        constructs_[instruction.attributes.label] = &instruction;
    });
  }

  /// The values that the operands of a `loop`, `repeat` or `exit` become.
  [[nodiscard]] const std::vector<ir::Value>& targets(const Instruction& instruction) const {
    const Instruction& construct = *constructs_[instruction.attributes.label];
    return instruction.op == Op::Exit ? construct.results : construct.regions.front().arguments;
  }

  /// Grows `marked` along the flows from one value to another that `follows` accepts.
  void spread(std::vector<bool>& marked, bool forwards,
              FunctionRef<bool(Op, ir::Value to)> follows) const {
    for (bool changed = true; std::exchange(changed, false);) {
      ir::walk(function_.body, [&](const Instruction& instruction) {
        const Op op = instruction.op;
        const bool passes_on = op == Op::Loop || op == Op::Repeat || op == Op::Exit;
        if (!passes_on && !has(op, ir::Pure)) return;
        for (std::size_t k = 0; k < instruction.operands.size(); ++k) {
          const ir::Value from = instruction.operands[k];
          const ir::Value to = passes_on ? targets(instruction)[k] : instruction.result();
          const auto [source, target] = forwards ? std::pair(from, to) : std::pair(to, from);
          if (!marked[source.id] || marked[target.id] || !follows(op, to)) continue;
          marked[target.id] = changed = true;
        }
      });
    }
  }

 private:
  const ir::Function& function_;
  std::vector<const Instruction*> constructs_;
};

/// The values through which the parameter changes the result gradually. They include the integers
/// that hold a float's bits, so that such a path is noticed.
std::vector<bool> active_values(const ir::Function& function, const Flows& flows, int parameter,
                                int result) {
  const auto follows = [](Op op, ir::Value to) {
    return !is_stepwise(op) && !to.type.is_bool() && (op != Op::Cast || to.type.is_float());
  };
  std::vector<bool> varies(function.value_count);
  varies[function.parameters[parameter].value.id] = true;
  flows.spread(varies, true, follows);

  std::vector<bool> matters(function.value_count);
  ir::walk(function.body, [&](const Instruction& instruction) {
    if (instruction.op == Op::Return) matters[instruction.operands[result].id] = true;
    const bool escapes = !has(instruction.op, ir::Pure) && !has(instruction.op, ir::Structured) &&
                         !has(instruction.op, ir::Terminator) && instruction.op != Op::Print;
    for (const ir::Value operand : instruction.operands)
      matters[operand.id] = matters[operand.id] || escapes;
  });
  flows.spread(matters, false, follows);
  for (std::size_t id = 0; id < varies.size(); ++id) varies[id] = varies[id] && matters[id];
  return varies;
}

/// Copies a function's body, with a tangent beside each active value.
class TangentWriter {
 public:
  TangentWriter(const graph::Call& call, const ir::Function& original, int parameter, int result)
      : call_(call),
        original_(original),
        parameter_(original.parameters[parameter].value),
        result_(result),
        flows_(original),
        active_(active_values(original, flows_, parameter, result)),
        tangents_(original.value_count),
        given_(original.value_count) {}

  [[nodiscard]] bool is_zero() const { return !active_[parameter_.id]; }

  ir::Function write() {
    ir::Function function = original_;
    passes::rebuild(function, [&](ir::Region& /*old*/) {
      const std::vector<ir::Value>& returned = original_.body.body.back().operands;
      for (std::size_t k = 0; k < original_.results.size(); ++k) {
        const Expr given = lang::parameter(original_.results[k], {.name = "y" + std::to_string(k)});
        if (!ir::returns_early(original_) && k < returned.size()) given_[returned[k].id] = given;
      }
      const Expr cotangent = lang::parameter(original_.results[result_], {.name = "cotangent"});
      tangents_[parameter_.id] = cast(parameter_.type, cotangent);
      for (const Instruction& instruction : original_.body.body) copy(instruction);
    });
    function.name = "grad_" + original_.name;
    function.results = {parameter_.type};
    return function;
  }

 private:
  [[noreturn]] void refuse(Op op) const {
    call_.fail<InvalidArgument>(
        "{} has no derivative, since it applies '{}' to what is differentiated; use "
        "lf::stop_gradient or lf::custom_gradient",
        original_.name, info(op).name);
  }

  [[nodiscard]] Expr tangent_or_zero(ir::Value value) const {
    return tangents_[value.id].exists() ? tangents_[value.id] : lang::constant(value.type, 0);
  }

  /// Gives each active one of `values` a new value for its tangent, at their end.
  void extend(std::vector<ir::Value>& values) {
    for (const ir::Value value : std::vector(values)) {
      if (!active_[value.id]) continue;
      tangents_[value.id] = values.emplace_back(lang::builder().function().new_value(value.type));
    }
  }

  void copy(const Instruction& old) {
    ir::Builder& builder = lang::builder();
    if (old.op == Op::Print) return;
    if (old.op == Op::Return) {
      const Expr tangent = cast(parameter_.type, tangent_or_zero(old.operands[result_]));
      return builder.emit_effect(Op::Return, {tangent.value()});
    }
    Instruction instruction{old.op, old.results, old.operands, old.attributes, {}, old.location};
    if (!has(old.op, ir::Structured) && !has(old.op, ir::Terminator)) {
      builder.append(std::move(instruction));
      return differentiate(old);
    }
    for (std::size_t k = 0; old.op != Op::If && k < old.operands.size(); ++k) {
      if (active_[flows_.targets(old)[k].id])
        instruction.operands.push_back(tangent_or_zero(old.operands[k]).value());
    }
    extend(instruction.results);
    for (const ir::Region& region : old.regions) {
      std::vector<ir::Value> arguments = region.arguments;
      extend(arguments);
      instruction.regions.push_back(builder.region(std::move(arguments), [&] {
        for (const Instruction& nested : region.body) copy(nested);
      }));
    }
    builder.append(std::move(instruction));
  }

  void differentiate(const Instruction& instruction) {
    const auto is_active = [&](ir::Value value) -> bool { return active_[value.id]; };
    if (!has(instruction.op, ir::Pure)) {
      if (std::ranges::any_of(instruction.operands, is_active)) refuse(instruction.op);
      return;
    }
    const ir::Value y = instruction.result();
    if (!is_active(y)) return;
    const lang::Exprs x(instruction.operands.begin(), instruction.operands.end());
    lang::Exprs dx(x.size());
    std::ranges::transform(x, dx.begin(), [&](Expr each) { return tangents_[each.value().id]; });
    // Reading a result back is cheaper than computing it again.
    tangents_[y.id] = tangent_of(instruction.op, x, dx, given_[y.id].exists() ? given_[y.id] : y);
    if (!tangents_[y.id].exists()) refuse(instruction.op);
  }

  const graph::Call& call_;
  const ir::Function& original_;
  ir::Value parameter_;
  int result_;
  Flows flows_;
  /// These three are by the id of a value.
  std::vector<bool> active_;
  lang::Exprs tangents_;
  lang::Exprs given_;
};

/// Gives the numbers of those that are left.
std::vector<int> remove_unused_parameters(ir::Function& function) {
  std::vector<bool> used(function.value_count);
  // A map takes its shape from an input, so the cotangent stays in any case.
  used[function.parameters.back().value.id] = true;
  ir::walk(function.body, [&](const Instruction& instruction) {
    for (const ir::Value operand : instruction.operands) used[operand.id] = true;
  });
  std::vector<int> kept;
  for (int k = 0; k < std::ssize(function.parameters); ++k) {
    if (used[function.parameters[k].value.id]) kept.push_back(k);
  }
  std::erase_if(function.parameters, [&](const ir::Parameter& x) { return !used[x.value.id]; });
  return kept;
}

ScalarDerivative derive(const graph::Call& call, ir::Function original, int parameter, int result) {
  passes::promote_variables(original);
  passes::fold(original);
  passes::promote_memory(original);
  passes::remove_dead_code(original);
  TangentWriter writer(call, original, parameter, result);
  if (writer.is_zero()) return {};
  ir::Function function = writer.write();
  passes::fold(function);
  passes::merge_common(function);
  passes::remove_dead_code(function);
  const Instruction& first = function.body.body.front();
  if (first.op == Op::Return && first.operands.front() == function.parameters.back().value)
    return {ScalarDerivative::Kind::Identity};
  std::vector<int> operands = remove_unused_parameters(function);
  return {ScalarDerivative::Kind::Computed, graph::make_function(std::move(function)),
          std::move(operands)};
}

}  // namespace

ScalarDerivative scalar_derivative(const graph::Call& call, const graph::ScalarFunction& function,
                                   int parameter, int result) {
  constexpr std::size_t capacity = 4096;
  struct Table {
    std::mutex mutex;
    std::map<std::tuple<Digest, int, int>, ScalarDerivative> derivatives;
  };
  // Never destroyed, so that gradients still work in other destructors at exit.
  static Table& table = *new Table;

  const std::tuple key(function.identity, parameter, result);
  const std::scoped_lock lock(table.mutex);
  if (const auto found = table.derivatives.find(key); found != table.derivatives.end())
    return found->second;
  if (table.derivatives.size() >= capacity) table.derivatives.clear();
  return table.derivatives.emplace(key, derive(call, function.code, parameter, result))
      .first->second;
}

}  // namespace lanefuse::autodiff
