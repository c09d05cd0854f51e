#include "ir/builder.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace lanefuse::ir {

namespace {

/// Gives a copy of a callee's body fresh values and labels of the caller.
class Renamer {
 public:
  Renamer(Function& caller, const Function& callee, std::span<const Value> arguments, Label leave)
      : caller_(caller), values_(callee.value_count), labels_(callee.label_count), leave_(leave) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      ensure(arguments[i].type == callee.parameters[i].value.type, "an argument of the wrong type");
      values_[callee.parameters[i].value.id] = arguments[i];
    }
  }

  void rename(Instruction& instruction) {
    Label& label = instruction.attributes.label;
    for (Value& operand : instruction.operands) operand = values_[operand.id];
    for (Value& result : instruction.results) define(result);
    if (has(instruction.op, Structured)) {
      Label& fresh = labels_[label];
      label = fresh = caller_.new_label();
    } else if (instruction.op == Op::Return) {
      instruction.op = Op::Exit;
      label = leave_;
    } else if (has(instruction.op, Terminator)) {
      label = labels_[label];
    }
    for (Region& region : instruction.regions) {
      for (Value& argument : region.arguments) define(argument);
      for (Instruction& nested : region.body) rename(nested);
    }
  }

 private:
  void define(Value& value) {
    Value& fresh = values_[value.id];
    value = fresh = caller_.new_value(value.type);
  }

  Function& caller_;
  std::vector<Value> values_;
  std::vector<Label> labels_;
  Label leave_;
};

}  // namespace

Region Builder::region(std::vector<Value> arguments, FunctionRef<void()> fill) {
  open_.push_back({.arguments = std::move(arguments)});
  try {
    fill();
  } catch (...) {
    open_.pop_back();
    throw;
  }
  Region filled = std::move(open_.back());
  open_.pop_back();
  return filled;
}

bool Builder::terminated() const {
  const std::vector<Instruction>& body = open_.back().body;
  return !body.empty() && has(body.back().op, Terminator);
}

void Builder::append(Instruction instruction) {
  if (terminated()) return;
  if (instruction.location.file == nullptr) instruction.location = location_;
  current().body.push_back(std::move(instruction));
}

Value Builder::emit(Op op, Type result, std::vector<Value> operands, Attributes attributes) {
  const Value value = function_.new_value(result);
  append({op, {value}, std::move(operands), std::move(attributes)});
  return value;
}

void Builder::emit_effect(Op op, std::vector<Value> operands, Attributes attributes) {
  append({op, {}, std::move(operands), std::move(attributes)});
}

Value Builder::apply(Op op, std::vector<Value> operands, std::uint8_t flags) {
  Type type = operands.back().type;
  if (info(op).rule == Rule::Compare) type = Type(bool_, type.lanes);
  return emit(op, type, std::move(operands), {.flags = flags});
}

Value Builder::constant(Type type, Bits bits) { return emit(Op::Const, type, {}, {.imm = bits}); }

Value Builder::integer(Type type, std::int64_t value) {
  return constant(type, integer_bits(type.element, value));
}

Value Builder::cast(Type type, Value value, std::uint8_t flags) {
  return value.type == type ? value : emit(Op::Cast, type, {value}, {.flags = flags});
}

Value Builder::ptr_add(Value pointer, Value index, std::int64_t scale) {
  const Type type = pointer.type.with_lanes(std::max(pointer.type.lanes, index.type.lanes));
  return emit(Op::PtrAdd, type, {pointer, index}, {.imm = static_cast<std::uint64_t>(scale)});
}

Value Builder::extract(Value vector, int lane) {
  return emit(Op::Extract, vector.type.scalar(), {vector, integer(int32, lane)});
}

void Builder::exit(Label label, std::vector<Value> values) {
  emit_effect(Op::Exit, std::move(values), {.label = label});
}

void Builder::repeat(Label label, std::vector<Value> values) {
  emit_effect(Op::Repeat, std::move(values), {.label = label});
}

std::vector<Value> Builder::if_(Value condition, std::span<const Type> results, Fill then,
                                Fill otherwise) {
  const Label label = function_.new_label();
  std::vector<Region> regions;
  regions.push_back(exiting_region(label, then));
  regions.push_back(exiting_region(label, otherwise));
  return construct(Op::If, label, {condition}, results, std::move(regions));
}

std::vector<Value> Builder::block(std::span<const Type> results, Fill fill) {
  const Label label = function_.new_label();
  std::vector<Region> regions;
  regions.push_back(exiting_region(label, fill));
  return construct(Op::Block, label, {}, results, std::move(regions));
}

std::vector<Value> Builder::loop(
    std::vector<Value> initial, std::span<const Type> results,
    FunctionRef<std::vector<Value>(Label, std::span<const Value>)> fill) {
  const Label label = function_.new_label();
  std::vector<Value> arguments = initial;
  for (Value& argument : arguments) argument = function_.new_value(argument.type);
  std::vector<Region> regions;
  regions.push_back(region(arguments, [&] { repeat(label, fill(label, arguments)); }));
  return construct(Op::Loop, label, std::move(initial), results, std::move(regions));
}

std::vector<Value> Builder::inline_call(const Function& callee, std::span<const Value> arguments) {
  ensure(arguments.size() == callee.parameters.size(), "a call with the wrong argument count");
  const auto expand = [&](Label leave) {
    Renamer renamer(function_, callee, arguments, leave);
    for (Instruction instruction : callee.body.body) {
      renamer.rename(instruction);
      if (has(instruction.op, Terminator)) return std::move(instruction.operands);
      append(std::move(instruction));
    }
    bug("a function without a terminator");
  };
  return returns_early(callee) ? block(callee.results, expand) : expand(0);
}

Region Builder::exiting_region(Label label, Fill fill) {
  return region({}, [&] { exit(label, fill(label)); });
}

std::vector<Value> Builder::construct(Op op, Label label, std::vector<Value> operands,
                                      std::span<const Type> results, std::vector<Region> regions) {
  std::vector<Value> values;
  values.reserve(results.size());
  for (const Type type : results) values.push_back(function_.new_value(type));
  append({op, values, std::move(operands), {.label = label}, std::move(regions)});
  return values;
}

}  // namespace lanefuse::ir
