#include "backend/c_emitter.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "backend/c_accesses.hpp"
#include "ir/evaluate.hpp"
#include "support/fail.hpp"

namespace lanefuse::backend {

namespace {

using fmt::format;
using ir::Instruction;
using ir::Op;
using ir::Value;

/// A scalar stands for every lane.
const std::string& lane_of(const Lanes& lanes, int k) { return lanes[lanes.size() > 1 ? k : 0]; }

Lanes flatten(std::span<const Lanes> values) {
  Lanes all;
  for (const Lanes& lanes : values) all.insert(all.end(), lanes.begin(), lanes.end());
  return all;
}

class Emitter {
 public:
  Emitter(const ir::Function& kernel, std::span<const Lanes> parameters, CDialect& dialect)
      : out_(dialect, kernel.address_bits),
        values_(kernel.value_count),
        constants_(kernel.value_count),
        constructs_(kernel.label_count) {
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      values_[kernel.parameters[i].value.id] = parameters[i];
    }
  }

  std::string run(const ir::Region& body) {
    emit_region(body, nullptr);
    return std::move(out_.text);
  }

 private:
  struct Construct {
    const Instruction* instruction = nullptr;
    bool exited_by_goto = false;
    bool repeated_by_goto = false;
  };

  void emit_region(const ir::Region& region, const Instruction* owner) {
    for (const Instruction& instruction : region.body) {
      if (has(instruction.op, ir::Structured)) {
        emit_construct(instruction);
      } else if (has(instruction.op, ir::Terminator)) {
        emit_terminator(instruction, owner);
      } else {
        Lanes result = emit_operation(instruction, lanes_of(instruction.operands));
        if (!instruction.results.empty()) values_[instruction.result().id] = std::move(result);
      }
    }
  }

  void emit_nested(const ir::Region& region, const Instruction& owner) {
    ++out_.depth;
    emit_region(region, &owner);
    --out_.depth;
  }

  void emit_construct(const Instruction& instruction) {
    Construct& construct = constructs_[instruction.attributes.label];
    construct.instruction = &instruction;
    for (const Value result : instruction.results) declare(result);
    if (instruction.op == Op::If) {
      emit_if(instruction);
    } else if (instruction.op == Op::Loop) {
      emit_loop(instruction);
    } else {
      out_.line("{{");
      emit_nested(instruction.regions[0], instruction);
    }
    out_.line("}}");
    if (construct.exited_by_goto) out_.line("after{}:;", instruction.attributes.label);
  }

  void emit_if(const Instruction& instruction) {
    out_.line("if ({}) {{", values_[instruction.operands[0].id][0]);
    emit_nested(instruction.regions[0], instruction);
    const std::size_t without_else = out_.text.size();
    out_.line("}} else {{");
    const std::size_t empty_else = out_.text.size();
    emit_nested(instruction.regions[1], instruction);
    if (out_.text.size() == empty_else) out_.text.resize(without_else);
  }

  void emit_loop(const Instruction& loop) {
    const ir::Region& body = loop.regions[0];
    for (std::size_t i = 0; i < body.arguments.size(); ++i) {
      for (const std::string& initial : values_[loop.operands[i].id]) {
        const Value argument = body.arguments[i];
        values_[argument.id].push_back(out_.define(argument.type.scalar(), initial));
      }
    }
    const std::size_t start = out_.text.size();
    if (const std::string hint = out_.dialect.loop_hint(); !hint.empty()) out_.line("{}", hint);
    out_.line("for (;;) {{");
    const Instruction* outer = std::exchange(innermost_loop_, &loop);
    emit_nested(body, loop);
    innermost_loop_ = outer;
    const ir::Label label = loop.attributes.label;
    if (constructs_[label].repeated_by_goto) out_.text.insert(start, format("again{}:\n", label));
  }

  void emit_terminator(const Instruction& instruction, const Instruction* owner) {
    if (instruction.op == Op::Return) {
      if (owner != nullptr) out_.line("return;");
      return;
    }
    const ir::Label label = instruction.attributes.label;
    Construct& construct = constructs_[label];
    const Instruction* target = construct.instruction;
    const bool repeats = instruction.op == Op::Repeat;
    assign(repeats ? target->regions[0].arguments : target->results, instruction.operands);
    const bool falls_through = target == owner && repeats == (target->op == Op::Loop);
    if (falls_through) return;
    if (target == innermost_loop_) return out_.line("{};", repeats ? "continue" : "break");
    (repeats ? construct.repeated_by_goto : construct.exited_by_goto) = true;
    out_.line("goto {}{};", repeats ? "again" : "after", label);
  }

  void declare(Value value) {
    for (int k = 0; k < value.type.lanes; ++k) {
      const std::string& name = values_[value.id].emplace_back(out_.new_name());
      out_.line("{} {};", out_.expressions.type_name(value.type.scalar()), name);
    }
  }

  /// All at once: a loop may pass its arguments on in another order.
  void assign(const std::vector<Value>& targets, const std::vector<Value>& values) {
    const Lanes names = flatten(lanes_of(targets));
    Lanes sources;
    for (const Value value : values) {
      for (const std::string& lane : values_[value.id]) {
        const auto earlier = std::span(names).first(sources.size());
        const bool overwritten = std::ranges::find(earlier, lane) != earlier.end();
        sources.push_back(overwritten ? out_.define(value.type.scalar(), lane) : lane);
      }
    }
    for (std::size_t k = 0; k < names.size(); ++k) {
      if (names[k] != sources[k]) out_.line("{} = {};", names[k], sources[k]);
    }
  }

  [[nodiscard]] std::vector<Lanes> lanes_of(const std::vector<Value>& values) const {
    std::vector<Lanes> lanes;
    lanes.reserve(values.size());
    for (const Value value : values) lanes.push_back(values_[value.id]);
    return lanes;
  }

  Lanes emit_operation(const Instruction& instruction, const std::vector<Lanes>& in) {
    const ir::Type type = instruction.results.empty() ? ir::Type() : instruction.result().type;
    switch (instruction.op) {
      case Op::Const:
        constants_[instruction.result().id] = instruction.attributes.imm;
        return Lanes(type.lanes,
                     out_.expressions.literal(type.scalar(), instruction.attributes.imm));
      case Op::Splat: return Lanes(type.lanes, in[0][0]);
      case Op::Pack: return flatten(in);
      case Op::Swizzle: return swizzle(flatten(in), instruction.attributes.lanes);
      case Op::Extract:
      case Op::Permute: return extract(instruction, in);
      case Op::Insert: return insert(instruction, in);
      case Op::Reduce: return reduce(instruction, in[0]);
      case Op::Bitcast: return bitcast(type.element, instruction.operands[0].type.element, in[0]);
      case Op::Load: return emit_load(out_, instruction, in);
      case Op::Store: emit_store(out_, instruction, in); return {};
      case Op::Var: bug("the C emitter was given a function with variables");
      default: break;
    }
    if (has(instruction.op, ir::Pure) && !in.empty()) return lane_by_lane(instruction, in);
    const std::string expression = out_.dialect.special(instruction, flatten(in));
    if (!instruction.results.empty()) return define_lanes(type, expression);
    out_.line("{};", expression);
    return {};
  }

  Lanes define_lanes(ir::Type type, const std::string& expression) {
    if (!type.is_vector()) return {out_.define(type, expression)};
    const std::string whole = out_.new_name();
    out_.line("{} {} = {};", out_.dialect.vector_of(type.element, type.lanes), whole, expression);
    Lanes lanes;
    for (const char member : std::string_view("xyzw").substr(0, type.lanes)) {
      lanes.push_back(out_.define(type.scalar(), format("{}.{}", whole, member)));
    }
    return lanes;
  }

  Lanes lane_by_lane(const Instruction& instruction, const std::vector<Lanes>& in) {
    const ir::Type type = instruction.result().type;
    Lanes result;
    for (int k = 0; k < type.lanes; ++k) {
      Lanes operands;
      for (const Lanes& lanes : in) operands.push_back(lane_of(lanes, k));
      result.push_back(out_.define(type.scalar(), one_lane(instruction, operands)));
    }
    return result;
  }

  [[nodiscard]] std::string one_lane(const Instruction& instruction, Operands in) const {
    const ir::Type from = instruction.operands[0].type.scalar();
    const ir::Attributes& attributes = instruction.attributes;
    switch (instruction.op) {
      case Op::Select: return format("{} ? {} : {}", in[0], in[1], in[2]);
      case Op::Cast: return out_.expressions.cast(instruction.result().type.scalar(), from, in[0]);
      case Op::PtrAdd:
        return format("{} + (i{}){} * {}", in[0], out_.address_bits, in[1],
                      static_cast<std::int64_t>(attributes.imm));
      case Op::Div:
      case Op::Rem:
        if (from.is_int() && is_positive_constant(instruction.operands[1])) {
          return format("{} {} {}", in[0], instruction.op == Op::Div ? '/' : '%', in[1]);
        }
        [[fallthrough]];
      default: return out_.expressions.apply(instruction.op, from, in, attributes.flags);
    }
  }

  [[nodiscard]] bool is_positive_constant(Value value) const {
    return ir::integer_value(value.type.element, constants_[value.id].value_or(0)) > 0;
  }

  static Lanes swizzle(const Lanes& both, const std::vector<int>& picks) {
    Lanes result;
    for (const int lane : picks) result.push_back(both[lane]);
    return result;
  }

  /// A lane that is known only at run time is selected, since an array would go to memory.
  Lanes extract(const Instruction& instruction, const std::vector<Lanes>& in) {
    const Lanes& vector = in[0];
    if (const auto lane = constants_[instruction.operands[1].id]) {
      return Lanes(in[1].size(), vector[*lane % vector.size()]);
    }
    Lanes result;
    for (const std::string& index : in[1]) {
      const std::string lane = out_.define(uint32, format("(u32){} % {}", index, vector.size()));
      std::string choice;
      for (std::size_t k = 1; k < vector.size(); ++k) {
        choice += format("{} == {} ? {} : ", lane, k, vector[k]);
      }
      result.push_back(out_.define(instruction.result().type.scalar(), choice + vector[0]));
    }
    return result;
  }

  Lanes insert(const Instruction& instruction, const std::vector<Lanes>& in) {
    Lanes result = in[0];
    if (const auto lane = constants_[instruction.operands[1].id]) {
      result[*lane % result.size()] = in[2][0];
      return result;
    }
    const std::string lane = out_.define(uint32, format("(u32){} % {}", in[1][0], result.size()));
    for (std::size_t k = 0; k < result.size(); ++k) {
      result[k] = out_.define(instruction.result().type.scalar(),
                              format("{} == {} ? {} : {}", lane, k, in[2][0], result[k]));
    }
    return result;
  }

  Lanes reduce(const Instruction& instruction, Lanes lanes) {
    const Op op = ir::combining_op(instruction.attributes.combine);
    const ir::Type type = instruction.result().type;
    for (std::size_t half = lanes.size() / 2; half > 0; half /= 2) {
      for (std::size_t k = 0; k < half; ++k) {
        const std::array pair = {lanes[k], lanes[k + half]};
        lanes[k] = out_.define(type, out_.expressions.apply(op, type, pair));
      }
    }
    return {lanes[0]};
  }

  Lanes bitcast(DType to, DType from, Lanes lanes) {
    for (std::string& lane : lanes) lane = out_.expressions.to_bits(from, lane);
    lanes = regroup(lanes, itemsize(from), itemsize(to));
    for (std::string& lane : lanes) lane = out_.define(to, out_.expressions.from_bits(to, lane));
    return lanes;
  }

  CWriter out_;
  std::vector<Lanes> values_;
  std::vector<std::optional<ir::Bits>> constants_;
  std::vector<Construct> constructs_;
  const Instruction* innermost_loop_ = nullptr;
};

}  // namespace

std::string emit_c_body(const ir::Function& kernel, std::span<const Lanes> parameters,
                        CDialect& dialect) {
  return Emitter(kernel, parameters, dialect).run(kernel.body);
}

std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '\n') {
      literal += "\\n";
    } else if (c < ' ' || c > '~' || c == '"' || c == '\\' || c == '?') {
      literal += format("\\{:03o}", static_cast<unsigned char>(c));
    } else {
      literal += c;
    }
  }
  return literal + '"';
}

std::string c_identifier(std::string_view name) {
  const auto is_illegal = [](char c) {
    return !(c >= 'a' && c <= 'z') && !(c >= 'A' && c <= 'Z') && !(c >= '0' && c <= '9');
  };
  std::string identifier(name);
  std::ranges::replace_if(identifier, is_illegal, '_');
  return identifier;
}

}  // namespace lanefuse::backend
