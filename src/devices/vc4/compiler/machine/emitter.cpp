#include "devices/vc4/compiler/machine/emitter.hpp"

#include <ranges>

namespace lanefuse::vc4::compiler {

Code Emitter::finish() {
  std::vector<Operation>& entry = code_.blocks[0].operations;
  entry.insert(entry.begin(), prologue_.begin(), prologue_.end());
  std::vector<int> numbers(code_.blocks.size());
  for (int place = 0; place < std::ssize(order_); ++place) numbers[order_[place]] = place;
  Code code = {.virtual_count = code_.virtual_count};
  for (const int number : order_) {
    Block& block = code.blocks.emplace_back(std::move(code_.blocks[number]));
    for (int* target : {&block.taken, &block.other}) {
      if (*target != Block::none) *target = numbers[*target];
    }
  }
  return code;
}

int Emitter::new_block() {
  code_.blocks.emplace_back();
  return static_cast<int>(code_.blocks.size()) - 1;
}

void Emitter::start(int block) {
  order_.push_back(block);
  code_.blocks[block].loop_depth = loop_depth_;
  flags_.reset();
}

void Emitter::jump(int target) { branch(BranchCondition::Always, target, Block::none); }

void Emitter::branch(BranchCondition condition, int taken, int other) {
  Block& block = code_.blocks[order_.back()];
  block.condition = condition;
  block.taken = taken;
  block.other = other;
  block.branch_location = location_;
}

Operand Emitter::readable(Operand operand) {
  if (!operand.is_immediate() || small_immediate(operand.index)) return operand;
  const auto [entry, is_new] = constants_.try_emplace(operand.index);
  if (is_new) prologue_.push_back(load_immediate(entry->second = new_register(), operand.index));
  return entry->second;
}

void Emitter::append(Operation operation) {
  const bool is_large = operation.a.is_immediate() && !small_immediate(operation.a.index);
  if (is_large && operation.kind == Operation::Kind::Move && !operation.sets_flags) {
    operation.kind = Operation::Kind::LoadImmediate;
    operation.bits = std::exchange(operation.a, {}).index;
  }
  operation.a = readable(operation.a);
  operation.b = readable(operation.b);
  operation.location = location_;
  if (operation.sets_flags) flags_.reset();
  operations().push_back(operation);
}

Operand Emitter::value(Operation operation) {
  operation.result = new_register();
  append(operation);
  return operation.result;
}

void Emitter::move_if(Condition condition, Operand to, Operand from) {
  Operation conditional = move(to, from);
  conditional.condition = condition;
  append(conditional);
}

Operand Emitter::lane_numbers() {
  if (!lane_numbers_.exists())
    prologue_.push_back(move(lane_numbers_ = new_register(), lane_number));
  return lane_numbers_;
}

void Emitter::test(Operation operation) {
  operation.sets_flags = true;
  append(operation);
}

void Emitter::test_zero(Operand value) {
  // The operation that made the value can set the flags itself, if nothing since has needed them.
  for (Operation& earlier : std::views::reverse(operations()) | std::views::take(32)) {
    if (earlier.sets_flags || earlier.is_conditional()) break;
    if (earlier.result != value) continue;
    if (earlier.kind != Operation::Kind::Add) break;
    earlier.sets_flags = true;
    return flags_.reset();
  }
  test(move({}, value));
}

Condition Emitter::test_lanes(unsigned lanes) {
  test(load_immediate({}, lanes, LoadMode::UnsignedLanes));
  return Condition::NotZero;
}

std::optional<Condition> Emitter::recall_flags(std::uint32_t key) const {
  return flags_ && flags_->first == key ? std::optional(flags_->second) : std::nullopt;
}

}  // namespace lanefuse::vc4::compiler
