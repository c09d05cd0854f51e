#include "passes/wide_values.hpp"

#include "passes/rebuild.hpp"
#include "passes/swizzles.hpp"

namespace lanefuse::passes {

using namespace lang;
using ir::Op;
using ir::Value;

Expr WideValues::uniform(Value value) const {
  return forms_[value].whole.exists() ? forms_[value].whole : value;
}

Expr WideValues::vector(Value value) const {
  return shape(value).is_uniform() ? splat(uniform(value), width_) : forms_[value].whole;
}

Exprs WideValues::components(Value value) const {
  if (!value.type.is_vector()) return {vector(value)};
  if (!shape(value).is_uniform()) return forms_[value].components;
  Exprs vectors(value.type.lanes);
  for (int k = 0; k < value.type.lanes; ++k) vectors[k] = splat(extract(uniform(value), k), width_);
  return vectors;
}

Expr WideValues::of_item(Value value, Expr lane) const {
  if (shape(value).is_uniform()) return uniform(value);
  if (value.type.is_pointer() && shape(value).is_strided() && !shape(value).guarded) {
    return builder().ptr_add(base(value).value(), lane.value(), shape(value).stride);
  }
  Exprs scalars = components(value);
  for (Expr& scalar : scalars) scalar = lane_at(scalar, lane);
  return pack(scalars);
}

Expr WideValues::base(Value value) const {
  if (!shape(value).is_uniform()) return forms_[value].base;
  return value.type.is_pointer() ? uniform(value) : cast(index_type(), uniform(value));
}

void WideValues::define_components(Value value, Exprs components) {
  if (value.type.is_vector()) {
    forms_[value].components = std::move(components);
  } else {
    define(value, components[0]);
  }
}

void WideValues::compute(const ir::Instruction& instruction) {
  const Value result = instruction.result();
  const std::vector<Value>& operands = instruction.operands;
  const Shape& form = shape(result);
  if (form.is_strided()) compute_base(instruction);
  if (instruction.op == Op::LaneId)
    return define(result, lane_numbers(result.type.element, width_));
  if (instruction.op == Op::Extract) {
    return define(result, components(operands[0])[*analysis_.factor(operands[1])]);
  }
  if (result.type.is_pointer() && form.is_strided() && !form.guarded) {
    return define(result, from_base(result));
  }
  Exprs wide(operands.size());
  for (std::size_t i = 0; i < wide.size(); ++i) {
    const bool may_be_scalar =
        i == 0 && (instruction.op == Op::Select || instruction.op == Op::PtrAdd);
    wide[i] = may_be_scalar && shape(operands[i]).is_uniform() ? uniform(operands[i])
                                                               : vector(operands[i]);
  }
  if (instruction.op == Op::Pack) return define_components(result, std::move(wide));
  ir::Attributes attributes = instruction.attributes;
  // Idle lanes promised nothing.
  attributes.flags &= ~ir::NoWrap;
  define(result, builder().emit(instruction.op, result.type.with_lanes(width_), values_of(wide),
                                std::move(attributes)));
}

/// Lane 0 may be idle, and then what it would hold need not fit the type. So the base is worked out
/// in the width of an address, never read from the vector.
void WideValues::compute_base(const ir::Instruction& instruction) {
  const Value result = instruction.result();
  const int address_bits = builder().function().address_bits;
  Expr guards;
  std::vector<Value> bases;
  for (const Value operand : instruction.operands) {
    const bool widened = operand.type.bytes(address_bits) < result.type.bytes(address_bits);
    guards = both(guards, guard(operand));
    const bool unwrap = widened && shape(operand).wraps;
    bases.push_back((unwrap ? unwrapped_base(operand, guards) : base(operand)).value());
  }
  Forms& forms = forms_[result];
  forms.guard = guards;
  switch (instruction.op) {
    case Op::LaneId: forms.base = constant(index_type(), 0); break;
    case Op::Cast: forms.base = bases[0]; break;
    default:
      forms.base =
          builder().emit(instruction.op, bases[0].type, bases, {.imm = instruction.attributes.imm});
  }
}

/// The true value of lane 0, and a further condition in `guard`: that no later lane wraps.
Expr WideValues::unwrapped_base(Value value, Expr& guard) const {
  const auto wrapped = [&](Expr exact) { return cast(index_type(), cast(value.type, exact)); };
  const Expr first = wrapped(base(value));
  const Expr last = first + (width_ - 1) * shape(value).stride;
  guard = both(guard, wrapped(last) == last);
  return first;
}

Expr WideValues::from_base(Value value) const {
  const std::int64_t stride = shape(value).stride;
  if (value.type.is_pointer()) {
    return builder().ptr_add(base(value).value(), lane_numbers(int32, width_).value(), stride);
  }
  return splat(cast(value.type, base(value)), width_) +
         lane_numbers(value.type.element, width_) * stride;
}

ir::Type WideValues::carried_type(Value receiver) const {
  if (shape(receiver).is_uniform()) return receiver.type;
  if (!shape(receiver).is_strided()) return receiver.type.with_lanes(width_);
  return receiver.type.is_pointer() ? receiver.type : index_type();
}

Expr WideValues::carry(Value value, Value receiver) const {
  if (shape(receiver).is_uniform()) return uniform(value);
  return shape(receiver).is_strided() ? base(value) : vector(value);
}

void WideValues::receive(Value receiver, Expr carried) {
  if (!shape(receiver).is_strided()) return define(receiver, carried);
  forms_[receiver].base = carried;
  define(receiver, from_base(receiver));
}

}  // namespace lanefuse::passes
