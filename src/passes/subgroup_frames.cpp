#include "passes/subgroup_frames.hpp"

#include <algorithm>
#include <bit>

#include "ir/verify.hpp"
#include "passes/rebuild.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::passes {

using namespace lang;
using ir::Op;

namespace {

constexpr int cache_line = 64;

bool is_private_array(const ir::Instruction& instruction) {
  return instruction.op == Op::Alloc && instruction.result().type.space == ir::Space::Private;
}

}  // namespace

bool holds_barrier(const ir::Instruction& instruction) {
  return instruction.op == Op::Barrier ||
         std::ranges::any_of(instruction.regions, [](const ir::Region& region) {
           return std::ranges::any_of(region.body, holds_barrier);
         });
}

std::int64_t SubgroupFrames::reserve(std::int64_t bytes, std::int64_t alignment) {
  alignment_ = std::max(alignment_, alignment);
  bytes_ = round_up(bytes_, alignment) + bytes;
  return bytes_ - bytes;
}

void SubgroupFrames::give_slot(ir::Value value) {
  if (has_slot(value)) return;
  const unsigned bytes = value.type.bytes(builder().function().address_bits);
  slots_[value] = reserve(bytes, std::min<int>(std::bit_ceil(bytes), cache_line));
}

void SubgroupFrames::house_array(const ir::Instruction& instruction) {
  if (!is_private_array(instruction)) return;
  arrays_[instruction.result()] = reserve(instruction.attributes.imm, instruction.attributes.align);
}

void SubgroupFrames::allocate() {
  bytes_ = round_up(std::max<std::int64_t>(bytes_, 1), alignment_);
  const std::uint64_t bytes = bytes_ * layout_.max_subgroups();
  if (bytes > ir::max_alloc_bytes) {
    fail<CompileError>(
        "kernel '{}' may keep {} bytes for a group that waits at a barrier, and {} is the limit; "
        "use smaller private arrays, or require a group size",
        builder().function().name, bytes, ir::max_alloc_bytes);
  }
  const auto align = static_cast<std::uint32_t>(alignment_);
  first_ = builder().emit(Op::Alloc, ir::Type::pointer(ir::Space::Private), {},
                          {.imm = bytes, .align = align, .text = "frames"});
}

void SubgroupFrames::for_each(FunctionRef<void()> body) {
  layout_.for_each([&](const SubgroupLayout::Point& origin) {
    origin_ = origin;
    current_ = builder().ptr_add(first_.value(), layout_.number(origin).value(), bytes_);
    body();
  });
}

Expr SubgroupFrames::slot(ir::Value value) const { return advance_bytes(current_, *slots_[value]); }

Expr SubgroupFrames::first_slot(ir::Value value) const {
  return advance_bytes(first_, *slots_[value]);
}

void SubgroupFrames::localise(ir::Instruction& instruction) const {
  if (instruction.op == Op::SubgroupId) redefine(instruction, origin_[instruction.attributes.imm]);
  if (!is_private_array(instruction)) return;
  const Expr offset = constant(index_type(), arrays_[instruction.result()]);
  instruction = {Op::PtrAdd, instruction.results, {current_.value(), offset.value()}, {.imm = 1}};
}

}  // namespace lanefuse::passes
