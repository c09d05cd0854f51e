#include <algorithm>
#include <ranges>

#include "devices/vc4/compiler/machine/steps.hpp"

namespace lanefuse::vc4::compiler {

namespace {

using Kind = Operation::Kind;

/// How far a search goes through a block, which keeps the work linear.
constexpr int horizon = 64;

struct Counts {
  std::vector<int> reads;
  std::vector<int> writes;

  explicit Counts(Code& code) : reads(code.virtual_count), writes(code.virtual_count) {
    code.for_each_operation([&](const Operation& each) {
      add_reads(each, 1);
      if (each.result.is_virtual()) ++writes[each.result.index];
    });
  }

  void add_reads(const Operation& operation, int change) {
    for (const Operand read : {operation.a, operation.b}) {
      if (read.is_virtual()) reads[read.index] += change;
    }
  }
};

bool does_nothing(const Operation& each) { return each.is_copy() && !each.a.exists(); }

/// Whether it removed a read.
bool remove_unneeded(Block& block, Counts& counts) {
  bool removed = false;
  bool needs_flags = block.is_conditional();
  bool needs_r4 = false;
  bool needs_r5 = false;
  for (Operation& each : std::views::reverse(block.operations)) {
    each.sets_flags &= needs_flags;
    if (each.result.is_virtual() && counts.reads[each.result.index] == 0) each.result = {};
    if ((each.result == r5 && !needs_r5) || (each.starts_sfu() && !needs_r4)) each.result = {};
    if (!each.result.exists() && !each.sets_flags && !each.has_effect()) {
      counts.add_reads(each, -1);
      removed |= each.a.is_virtual() || each.b.is_virtual();
      each = {};
      continue;
    }
    needs_flags = each.is_conditional() || (needs_flags && !each.sets_flags);
    needs_r4 = each.a == r4 || each.b == r4 || (needs_r4 && !each.writes_r4());
    needs_r5 = each.a == r5 || each.b == r5 || (needs_r5 && each.result != r5);
  }
  std::erase_if(block.operations, does_nothing);
  return removed;
}

void remove_unneeded(Code& code) {
  Counts counts(code);
  for (bool removed = true; removed;) {
    removed = false;
    for (Block& block : std::views::reverse(code.blocks)) removed |= remove_unneeded(block, counts);
  }
}

/// A copy of r4 or r5 is not needed if all who read it come before the next write.
void read_in_place(std::span<Operation> rest, const Counts& counts) {
  const Operand copy = rest[0].result;
  const Operand source = rest[0].a;
  int unseen = counts.reads[copy.index];
  std::size_t end = 1;
  for (; end < std::min<std::size_t>(rest.size(), horizon) && unseen > 0; ++end) {
    const Operation& each = rest[end];
    unseen -= (each.a == copy ? 1 : 0) + (each.b == copy ? 1 : 0);
    if (unseen > 0 && (source == r4 ? each.writes_r4() : each.result == r5)) return;
  }
  if (unseen > 0) return;
  for (Operation& each : rest.first(end)) {
    if (each.a == copy) each.a = source;
    if (each.b == copy) each.b = source;
  }
  rest[0] = {};
}

/// The last of `before` moves a value that is used nowhere else, so it can compute that itself.
void compute_in_place(std::span<Operation> before) {
  Operation& last = before.back();
  before = before.last(std::min<std::size_t>(before.size(), horizon));
  const auto found = std::ranges::find(before, last.a, &Operation::result);
  if (found >= before.end() - 1 || found->sets_flags || found->is_conditional()) return;
  if (found->kind == Kind::Rotate || (found->a.is_peripheral() && found->a != lane_number)) return;
  const bool is_disturbed = std::any_of(found + 1, before.end() - 1, [&](const Operation& each) {
    const Operand written = each.writes_r4() ? r4 : each.result;
    return written.exists() && (written == found->a || written == found->b);
  });
  if (is_disturbed) return;
  Operation fused = std::exchange(*found, {});
  fused.result = last.result;
  fused.condition = last.condition;
  if (last.result.is_peripheral()) fused.location = last.location;
  last = fused;
}

void remove_moves(Code& code) {
  const Counts counts(code);
  const auto is_single = [&](Operand at) {
    return at.is_virtual() && counts.writes[at.index] == 1;
  };
  for (Block& block : code.blocks) {
    const std::span all = block.operations;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Operation& each = all[i];
      const bool is_final =
          each.result.is_peripheral() || each.result == r5 || each.is_conditional();
      if (each.kind == Kind::Move && !each.sets_flags && is_final && is_single(each.a) &&
          counts.reads[each.a.index] == 1) {
        compute_in_place(all.first(i + 1));
      }
    }
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (all[i].is_copy() && (all[i].a == r4 || all[i].a == r5) && is_single(all[i].result)) {
        read_in_place(all.subspan(i), counts);
      }
    }
    std::erase_if(block.operations, does_nothing);
  }
}

}  // namespace

void simplify_code(Code& code) {
  remove_unneeded(code);
  remove_moves(code);
}

}  // namespace lanefuse::vc4::compiler
