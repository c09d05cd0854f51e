// A loop's trip count is found by running its constant arithmetic, so any counter will do: one that
// halves as well as one that steps.

#include <optional>
#include <unordered_map>
#include <utility>

#include "ir/evaluate.hpp"
#include "passes/passes.hpp"
#include "passes/substitution.hpp"

namespace lanefuse::passes {

using namespace ir;

namespace {

constexpr int max_trips = 16;
/// Compile time grows with the code, and a large body gains little.
constexpr int max_unrolled_instructions = 400;

bool is_jump(const Instruction& instruction, Op op, const Instruction& loop) {
  return instruction.op == op && instruction.attributes.label == loop.attributes.label;
}

/// Copies instructions, giving fresh names to what they define.
class Copier {
 public:
  explicit Copier(Function& function) : function_(function) {}

  Instruction copy(Instruction instruction) {
    rename(instruction);
    return instruction;
  }

  void bind(const std::vector<Value>& arguments, const std::vector<Value>& values) {
    for (std::size_t i = 0; i < values.size(); ++i) values_.replace(arguments[i], values[i]);
  }

 private:
  void define(Value& value) {
    const Value fresh = function_.new_value(value.type);
    values_.replace(std::exchange(value, fresh), fresh);
  }

  void rename(Instruction& instruction) {
    Label& label = instruction.attributes.label;
    values_.apply(instruction);
    if (has(instruction.op, Structured)) labels_[label] = function_.new_label();
    if (has(instruction.op, Structured) || instruction.op == Op::Exit ||
        instruction.op == Op::Repeat) {
      if (const auto fresh = labels_.find(label); fresh != labels_.end()) label = fresh->second;
    }
    for (Value& result : instruction.results) define(result);
    for (Region& region : instruction.regions) {
      for (Value& argument : region.arguments) define(argument);
      for (Instruction& nested : region.body) rename(nested);
    }
  }

  Function& function_;
  Substitution values_;
  std::unordered_map<Label, Label> labels_;
};

class Unroller {
 public:
  explicit Unroller(Function& function) : copier_(function) {}

  void visit(Region& region) {
    for (Instruction& instruction : region.body) {
      if (instruction.op == Op::Const) evaluate(instruction);
      for (Region& nested : instruction.regions) visit(nested);
      if (instruction.op != Op::Loop) continue;
      if (const std::optional<Ending> ending = find_ending(instruction))
        unroll(instruction, *ending);
    }
  }

 private:
  /// After `trips` whole trips, the `if` at `test` in the body takes `exit`.
  struct Ending {
    int trips = 0;
    std::size_t test = 0;
    const Instruction* exit = nullptr;
  };

  /// 0 for a loop whose copies could not simply follow each other.
  static int trips_allowed(const Instruction& loop) {
    int size = 0;
    int obstacles = 0;
    const Instruction& last = loop.regions[0].body.back();
    walk(loop.regions[0], [&](const Instruction& instruction) {
      size += instruction.op == Op::Const ? 0 : 1;
      // Unless it is scoped, an allocation is one piece of memory however often it is passed.
      obstacles +=
          instruction.op == Op::Alloc && (instruction.attributes.flags & Scoped) == 0 ? 1 : 0;
      obstacles += is_jump(instruction, Op::Repeat, loop) && &instruction != &last ? 1 : 0;
    });
    if (obstacles != 0 || !is_jump(last, Op::Repeat, loop)) return 0;
    return std::min(max_trips, max_unrolled_instructions / size);
  }

  void evaluate(const Instruction& instruction) {
    const Value result = instruction.result();
    known_[result].reset();
    if (result.type.is_vector() || result.type.is_pointer() || has(instruction.op, Library)) return;
    if (instruction.op == Op::Const) known_[result] = instruction.attributes.imm;
    if (instruction.operands.empty() || instruction.operands.size() > 3) return;
    std::array<Bits, 3> in = {};
    for (std::size_t i = 0; i < instruction.operands.size(); ++i) {
      if (!known_[instruction.operands[i]]) return;
      in[i] = *known_[instruction.operands[i]];
    }
    const DType from = instruction.operands[0].type.element;
    const LaneFunction function = instruction.op == Op::Cast
                                      ? cast_function(from, result.type.element)
                                      : lane_function(instruction.op, from);
    if (function != nullptr) known_[result] = function(in[0], in[1], in[2]);
  }

  void start_trip(const std::vector<Value>& arguments, const std::vector<Value>& values) {
    std::vector<std::optional<Bits>> incoming;
    incoming.reserve(values.size());
    for (const Value value : values) incoming.push_back(known_[value]);
    for (std::size_t i = 0; i < values.size(); ++i) known_[arguments[i]] = incoming[i];
  }

  const Instruction* certain_exit(const Instruction& test, const Instruction& loop) {
    if (test.op != Op::If || !known_[test.operands[0]]) return nullptr;
    const Instruction& first = test.regions[*known_[test.operands[0]] != 0 ? 0 : 1].body.front();
    return is_jump(first, Op::Exit, loop) ? &first : nullptr;
  }

  std::optional<Ending> find_ending(const Instruction& loop) {
    const int allowed = trips_allowed(loop);
    const Region& region = loop.regions[0];
    for (int trip = 0; allowed > 0 && trip <= allowed; ++trip) {
      start_trip(region.arguments, trip == 0 ? loop.operands : region.body.back().operands);
      for (std::size_t i = 0; i < region.body.size(); ++i) {
        if (has(region.body[i].op, Pure)) evaluate(region.body[i]);
        if (const Instruction* exit = certain_exit(region.body[i], loop)) return {{trip, i, exit}};
      }
    }
    return std::nullopt;
  }

  /// The loop becomes a block with its label, so that other exits keep their meaning.
  void unroll(Instruction& loop, const Ending& ending) {
    const Region& region = loop.regions[0];
    std::vector<Value> arguments = std::exchange(loop.operands, {});
    Region unrolled;
    for (int trip = 0; trip <= ending.trips; ++trip) {
      const bool last = trip == ending.trips;
      copier_.bind(region.arguments, arguments);
      for (std::size_t i = 0; i < (last ? ending.test : region.body.size() - 1); ++i) {
        unrolled.body.push_back(copier_.copy(region.body[i]));
      }
      if (!last) arguments = copier_.copy(region.body.back()).operands;
    }
    unrolled.body.push_back(copier_.copy(*ending.exit));
    loop.op = Op::Block;
    loop.regions[0] = std::move(unrolled);
  }

  Copier copier_;
  ValueMap<std::optional<Bits>> known_;
};

}  // namespace

void unroll_loops(Function& function) { Unroller(function).visit(function.body); }

}  // namespace lanefuse::passes
