#include <algorithm>
#include <numeric>
#include <tuple>

#include "devices/vc4/compiler/machine/lives.hpp"
#include "devices/vc4/compiler/machine/steps.hpp"

namespace lanefuse::vc4::compiler {

void coalesce_copies(Code& code) {
  std::vector<Life> lives = find_lives(code);
  std::vector<std::uint32_t> leaders(code.virtual_count);
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader = [&](std::uint32_t v) {
    while (leaders[v] != v) v = leaders[v] = leaders[leaders[v]];
    return v;
  };

  std::vector<std::tuple<int, std::uint32_t, std::uint32_t>> copies;
  for (const Block& block : code.blocks) {
    for (const Operation& each : block.operations) {
      if (!each.is_copy() || !each.result.is_virtual() || !each.a.is_virtual()) continue;
      copies.emplace_back(-block.loop_depth, each.result.index, each.a.index);
    }
  }
  std::ranges::sort(copies);
  for (const auto& [depth, to, from] : copies) {
    const std::uint32_t kept = leader(to);
    const std::uint32_t joined = leader(from);
    if (kept == joined || lives[kept].overlaps(lives[joined])) continue;
    lives[kept].absorb(lives[joined]);
    leaders[joined] = kept;
  }

  code.for_each_operation([&](Operation& each) {
    for (Operand* operand : {&each.result, &each.a, &each.b}) {
      if (operand->is_virtual()) operand->index = leader(operand->index);
    }
  });
  for (Block& block : code.blocks) {
    std::erase_if(block.operations, [](const Operation& each) {
      return each.is_copy() && each.result.is_virtual() && each.result == each.a;
    });
  }
}

}  // namespace lanefuse::vc4::compiler
