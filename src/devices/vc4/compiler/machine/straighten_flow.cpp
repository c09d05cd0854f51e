#include <utility>

#include "devices/vc4/compiler/machine/steps.hpp"

namespace lanefuse::vc4::compiler {

namespace {

void skip_empty_blocks(Code& code) {
  const auto destination = [&](int target) {
    // The bound ends the search in a loop that does nothing.
    for (std::size_t hops = 0; target != Block::none && hops < code.blocks.size(); ++hops) {
      const Block& block = code.blocks[target];
      if (!block.operations.empty() || block.is_conditional() || block.taken == Block::none) break;
      target = block.taken;
    }
    return target;
  };
  for (Block& block : code.blocks) {
    block.taken = destination(block.taken);
    block.other = destination(block.other);
    if (block.taken == block.other) block.condition = BranchCondition::Always;
  }
}

void remove_unreached(Code& code) {
  std::vector<bool> reached(code.blocks.size());
  std::vector<int> pending = {0};
  while (!pending.empty()) {
    const int next = pending.back();
    pending.pop_back();
    if (reached[next]) continue;
    reached[next] = true;
    code.blocks[next].for_each_successor([&](int each) { pending.push_back(each); });
  }
  std::vector<int> numbers(code.blocks.size(), Block::none);
  std::vector<Block> kept;
  for (std::size_t b = 0; b < code.blocks.size(); ++b) {
    if (!reached[b]) continue;
    numbers[b] = static_cast<int>(kept.size());
    kept.push_back(std::move(code.blocks[b]));
  }
  for (Block& block : kept) {
    if (block.taken != Block::none) block.taken = numbers[block.taken];
    block.other = block.is_conditional() ? numbers[block.other] : Block::none;
  }
  code.blocks = std::move(kept);
}

void join_neighbours(Code& code) {
  const std::vector<std::vector<int>> sources = predecessors(code);
  for (int b = 0; b < std::ssize(code.blocks); ++b) {
    Block& block = code.blocks[b];
    while (!block.is_conditional() && block.taken > b && sources[block.taken].size() == 1) {
      Block next = std::exchange(code.blocks[block.taken], {});
      block.operations.insert(block.operations.end(), next.operations.begin(),
                              next.operations.end());
      next.operations = std::move(block.operations);
      block = std::move(next);
    }
  }
}

}  // namespace

std::vector<std::vector<int>> predecessors(const Code& code) {
  std::vector<std::vector<int>> sources(code.blocks.size());
  for (int b = 0; b < std::ssize(code.blocks); ++b) {
    code.blocks[b].for_each_successor([&](int next) { sources[next].push_back(b); });
  }
  return sources;
}

void straighten_flow(Code& code) {
  skip_empty_blocks(code);
  remove_unreached(code);
  join_neighbours(code);
  remove_unreached(code);
}

}  // namespace lanefuse::vc4::compiler
