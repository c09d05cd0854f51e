// Marks from the effects outwards. A live instruction needs its operands and the construct around
// it; a live construct needs the jumps that name it, but of their operands only the live ones.

#include "passes/passes.hpp"

namespace lanefuse::passes {

using namespace ir;

namespace {

bool is_jump(Op op) { return op == Op::Exit || op == Op::Repeat; }

bool must_stay(const Instruction& instruction) {
  return (has(instruction.op, Effect) && instruction.op != Op::Alloc) ||
         instruction.op == Op::Return || (instruction.attributes.flags & Volatile) != 0;
}

class Sweeper {
 public:
  explicit Sweeper(Function& function)
      : function_(function), sources_(function.value_count), constructs_(function.label_count) {}

  void run() {
    index(function_.body, nowhere);
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      if (must_stay(*nodes_[node].instruction)) mark(node);
    }
    while (!pending_.empty()) {
      const Value value = pending_.back();
      pending_.pop_back();
      trace(value);
    }
    for (const Node& node : nodes_) {
      if (node.live && is_jump(node.instruction->op)) trim_jump(*node.instruction);
    }
    std::size_t next = 0;
    sweep(function_.body, next);
  }

 private:
  static constexpr std::size_t nowhere = ~std::size_t{0};

  /// An instruction; nodes are in the order of `walk`.
  struct Node {
    Instruction* instruction;
    std::size_t parent;
    bool live = false;
  };
  struct Source {
    std::size_t node = nowhere;
    std::size_t position = 0;
    bool is_argument = false;
    bool live = false;
  };
  struct Construct {
    const Instruction* instruction = nullptr;
    std::vector<std::size_t> jumps;
  };

  void index(Region& region, std::size_t parent) {
    define(region.arguments, parent, true);
    for (Instruction& instruction : region.body) {
      const std::size_t node = nodes_.size();
      const Label label = instruction.attributes.label;
      nodes_.push_back({&instruction, parent});
      define(instruction.results, node, false);
      if (is_jump(instruction.op)) constructs_[label].jumps.push_back(node);
      if (!instruction.regions.empty()) constructs_[label].instruction = &instruction;
      for (Region& nested : instruction.regions) index(nested, node);
    }
  }

  void define(const std::vector<Value>& values, std::size_t node, bool are_arguments) {
    for (std::size_t i = 0; i < values.size(); ++i)
      sources_[values[i].id] = {node, i, are_arguments};
  }

  void need(Value value) {
    if (sources_[value.id].live) return;
    sources_[value.id].live = true;
    pending_.push_back(value);
  }

  void mark(std::size_t first) {
    marking_.push_back(first);
    while (!marking_.empty()) {
      const std::size_t node = marking_.back();
      marking_.pop_back();
      if (node == nowhere || nodes_[node].live) continue;
      nodes_[node].live = true;
      marking_.push_back(nodes_[node].parent);
      const Instruction& instruction = *nodes_[node].instruction;
      if (!instruction.regions.empty()) {
        const std::vector<std::size_t>& jumps = constructs_[instruction.attributes.label].jumps;
        marking_.insert(marking_.end(), jumps.begin(), jumps.end());
      }
      if (is_jump(instruction.op) || instruction.op == Op::Loop) continue;
      for (const Value operand : instruction.operands) need(operand);
    }
  }

  void trace(Value value) {
    const Source& source = sources_[value.id];
    if (source.node == nowhere) return;
    mark(source.node);
    const Instruction& instruction = *nodes_[source.node].instruction;
    if (instruction.regions.empty()) return;
    if (source.is_argument) need(instruction.operands[source.position]);
    for (const std::size_t node : constructs_[instruction.attributes.label].jumps) {
      const Instruction& jump = *nodes_[node].instruction;
      if ((jump.op == Op::Repeat) == source.is_argument) need(jump.operands[source.position]);
    }
  }

  /// Keeps each of `values` whose receiver is live. The two may be one list.
  void trim(std::vector<Value>& values, const std::vector<Value>& receivers) const {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (sources_[receivers[i].id].live) values[kept++] = values[i];
    }
    values.resize(kept);
  }

  void trim_jump(Instruction& jump) const {
    const Instruction& target = *constructs_[jump.attributes.label].instruction;
    trim(jump.operands, jump.op == Op::Exit ? target.results : target.regions[0].arguments);
  }

  void sweep(Region& region, std::size_t& next) {
    std::size_t kept = 0;
    for (Instruction& instruction : region.body) {
      const bool live = nodes_[next++].live;
      if (instruction.op == Op::Loop) trim(instruction.operands, instruction.regions[0].arguments);
      if (!instruction.regions.empty()) trim(instruction.results, instruction.results);
      for (Region& nested : instruction.regions) sweep(nested, next);
      if (!live) continue;
      if (&instruction != &region.body[kept]) region.body[kept] = std::move(instruction);
      ++kept;
    }
    region.body.resize(kept);
    trim(region.arguments, region.arguments);
  }

  Function& function_;
  std::vector<Node> nodes_;
  std::vector<Source> sources_;
  std::vector<Construct> constructs_;
  std::vector<Value> pending_;
  std::vector<std::size_t> marking_;
};

}  // namespace

void remove_dead_code(Function& function) { Sweeper(function).run(); }

}  // namespace lanefuse::passes
