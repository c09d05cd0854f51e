#include "ir/verify.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "ir/type_rules.hpp"
#include "support/fail.hpp"

namespace lanefuse::ir {

namespace {

std::string list_types(const std::vector<Value>& values) {
  std::string list;
  for (const Value value : values) list += (list.empty() ? "" : ", ") + to_string(value.type);
  return list;
}

std::string describe(const Instruction& instruction) {
  std::string text =
      fmt::format("`{}({})", info(instruction.op).name, list_types(instruction.operands));
  if (!instruction.results.empty()) text += " -> " + list_types(instruction.results);
  text += '`';
  const Location& where = instruction.location;
  if (where.file != nullptr) text += fmt::format(" at {}:{}", where.file, where.line);
  return text;
}

bool same_types(const std::vector<Value>& a, const std::vector<Value>& b) {
  return std::ranges::equal(a, b, {}, &Value::type, &Value::type);
}

bool varies_within_group(Op op) {
  return op == Op::GlobalId || op == Op::LocalId || op == Op::LaneId || op == Op::SubgroupId ||
         has(op, Convergent);
}

bool suits_kind(const Parameter& parameter) {
  const Type type = parameter.value.type;
  if (type.is_pointer() && type.is_vector()) return false;
  switch (parameter.kind) {
    case Parameter::Kind::Scalar: return !type.is_pointer();
    case Parameter::Kind::Buffer:
      return type.space == Space::Global || type.space == Space::Constant;
    case Parameter::Kind::Table: return type.space == Space::Global;
    case Parameter::Kind::Local: return type.space == Space::Local;
    case Parameter::Kind::Bytes: return type.space == Space::Constant;
  }
  return false;
}

/// Throws the first Violation that it meets.
class Verifier {
 public:
  explicit Verifier(const Function& function)
      : function_(function), values_(function.value_count), labels_(function.label_count) {}

  void run() {
    check_signature();
    need(function_.body.arguments.empty(), "the body has no arguments");
    check_region(function_.body, 0);
  }

 private:
  struct ValueState {
    Type type;
    bool defined = false;
    bool visible = false;
    bool is_variable = false;
  };
  struct LabelState {
    bool defined = false;
    const Instruction* open = nullptr;
  };
  struct Place {
    const Instruction* instruction = nullptr;
    std::optional<std::size_t> ordinal;
  };

  void need(bool holds, const char* rule) const {
    if (holds) return;
    if (place_.instruction == nullptr) throw Violation{std::nullopt, rule};
    throw Violation{place_.ordinal, fmt::format("{}: {}", describe(*place_.instruction), rule)};
  }

  void check_signature() {
    const int width = function_.subgroup_size;
    const auto& group = function_.group_size;
    need(function_.address_bits == 32 || function_.address_bits == 64,
         "the address width must be 32 or 64");
    need(width == 0 || (std::has_single_bit<unsigned>(width) && width <= max_subgroup_size),
         "a required subgroup size must be a power of two up to 64");
    need(group == std::array{0, 0, 0} ||
             std::ranges::all_of(group, [](int extent) { return extent > 0 && extent <= 65536; }),
         "a required group size must be from 1 to 65536 in each dimension");
    for (const Parameter& parameter : function_.parameters) {
      // A function that is only inlined may take any value.
      need(!function_.results.empty() || suits_kind(parameter),
           "a parameter's type does not suit its kind");
      define(parameter.value);
    }
  }

  void define(Value value, bool is_variable = false) {
    need(value.id < values_.size(), "it defines a value of another function");
    need(!values_[value.id].defined, "it defines a value twice");
    need(value.type.lanes >= 1 && value.type.lanes <= max_lanes, "a type has 1 to 1024 lanes");
    values_[value.id] = {value.type, true, true, is_variable};
  }

  void hide(const std::vector<Value>& values) {
    for (const Value value : values) values_[value.id].visible = false;
  }

  void check_region(const Region& region, int depth) {
    need(depth <= max_nesting, "regions nest more than 200 deep");
    need(!region.body.empty() && has(region.body.back().op, Terminator),
         "a region must end with exit, repeat or return");
    for (const Value argument : region.arguments) define(argument);
    for (const Instruction& instruction : region.body) {
      place_ = {&instruction, next_ordinal_++};
      need(!has(instruction.op, Terminator) || &instruction == &region.body.back(),
           "nothing may follow it in its region");
      check_instruction(instruction, depth);
    }
    hide(region.arguments);
    for (const Instruction& instruction : region.body) hide(instruction.results);
  }

  void check_instruction(const Instruction& instruction, int depth) {
    const Op op = instruction.op;
    check_operands(instruction);
    const char* broken = broken_type_rule(instruction, function_.address_bits);
    need(broken == nullptr, broken);
    need(!function_.per_group || !varies_within_group(op),
         "a function that runs once for each group cannot use it");
    const std::size_t regions = op == Op::If ? 2 : has(op, Structured) ? 1 : 0;
    need(instruction.regions.size() == regions, "it has the wrong number of regions");
    if (has(op, Structured)) check_construct(instruction, depth);
    if (has(op, Terminator)) check_terminator(instruction);
    for (const Value result : instruction.results) define(result, op == Op::Var);
  }

  void check_operands(const Instruction& instruction) const {
    bool variable_due = instruction.op == Op::Get || instruction.op == Op::Set;
    for (const Value operand : instruction.operands) {
      need(operand.id < values_.size() && values_[operand.id].visible,
           "an operand is used before its definition or outside its region");
      const ValueState& state = values_[operand.id];
      need(state.type == operand.type, "an operand was defined with another type");
      need(state.is_variable == variable_due,
           "a variable is the first operand of get and set, and of nothing else");
      variable_due = false;
    }
  }

  void check_construct(const Instruction& construct, int depth) {
    const Label label = construct.attributes.label;
    const Place place = place_;
    need(label < labels_.size() && !labels_[label].defined, "its label is not its own");
    labels_[label] = {true, &construct};
    for (const Region& region : construct.regions) {
      need(construct.op == Op::Loop ? same_types(region.arguments, construct.operands)
                                    : region.arguments.empty(),
           "only a loop has arguments, one of the same type for each operand");
      check_region(region, depth + 1);
      place_ = place;
    }
    labels_[label].open = nullptr;
  }

  void check_terminator(const Instruction& terminator) const {
    if (terminator.op == Op::Return) {
      return need(std::ranges::equal(terminator.operands, function_.results, {}, &Value::type),
                  "the operands must match the function's results");
    }
    const Label label = terminator.attributes.label;
    const Instruction* target = label < labels_.size() ? labels_[label].open : nullptr;
    need(target != nullptr, "its label names no enclosing construct");
    if (terminator.op == Op::Exit) {
      return need(same_types(terminator.operands, target->results),
                  "the operands must match the construct's results");
    }
    need(target->op == Op::Loop, "only a loop can be repeated");
    need(same_types(terminator.operands, target->operands),
         "the operands must match the loop's arguments");
  }

  const Function& function_;
  std::vector<ValueState> values_;
  std::vector<LabelState> labels_;
  Place place_;
  std::size_t next_ordinal_ = 0;
};

}  // namespace

std::optional<Violation> find_violation(const Function& function) {
  try {
    Verifier(function).run();
    return std::nullopt;
  } catch (Violation& violation) {
    return std::move(violation);
  }
}

void verify(const Function& function) {
  if (const std::optional<Violation> violation = find_violation(function)) {
    fail<CompileError>("kernel '{}' is malformed: {}", function.name, violation->message);
  }
}

}  // namespace lanefuse::ir
