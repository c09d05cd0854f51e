#include "passes/rebuild.hpp"
#include "passes/vectorize_steps.hpp"

namespace lanefuse::passes {

using namespace lang;
using ir::Op;

namespace {

/// Records the item's place, and each id that is asked for, ahead of the kernel's own code.
class Item {
 public:
  explicit Item(const SubgroupLayout& layout)
      : layout_(layout), lane_(layout.width == 1 ? constant(int32, 0) : query(Op::LaneId, int32)) {
    for (int d = 0; d < 3; ++d) {
      origin_[d] =
          layout.fixed_count(d) == 1 ? constant(int32, 0) : query(Op::SubgroupId, int32, d);
    }
    const Expr along_row = add_exactly(origin_[0], lane_);
    id_ = {along_row, origin_[1], origin_[2]};
    if (layout.by_rows) return;
    const Expr width = query(Op::LocalSize, int32, 0);
    const Expr height = query(Op::LocalSize, int32, 1);
    id_ = {along_row % width, along_row / width % height, along_row / width / height};
  }

  [[nodiscard]] Expr exists() const {
    const auto within = [&](int d) { return id_[d] < SubgroupLayout::existing(d); };
    if (!layout_.by_rows) return within(0) & within(1) & within(2);
    const int row = layout_.group_size[0];
    const bool full = builder().function().whole_groups && row != 0 && row % layout_.width == 0;
    return full || layout_.width == 1 ? constant(bool_, 1) : within(0);
  }

  void answer(ir::Instruction& instruction) const {
    const auto dimension = static_cast<int>(instruction.attributes.imm);
    switch (instruction.op) {
      case Op::LaneId: return redefine(instruction, lane_);
      case Op::SubgroupId: return redefine(instruction, layout_.number(origin_));
      case Op::LocalId: return redefine(instruction, id_[dimension]);
      case Op::GlobalId: return redefine(instruction, global_id(instruction.result(), dimension));
      default: return;
    }
  }

 private:
  [[nodiscard]] Expr global_id(Expr asked, int dimension) const {
    const auto ask = [&](Op op) { return query(op, asked.dtype(), dimension); };
    const Expr first = ask(Op::GroupId) * ask(Op::LocalSize) + ask(Op::GlobalOffset);
    const Expr local = builder().cast(asked.type(), id_[dimension].value(), ir::NoWrap);
    return add_exactly(first, local);
  }

  const SubgroupLayout& layout_;
  Expr lane_;
  SubgroupLayout::Point origin_;
  SubgroupLayout::Point id_;
};

}  // namespace

ir::Label place_items(ir::Function& kernel, const SubgroupLayout& layout) {
  ir::Label test = 0;
  rebuild(kernel, [&](ir::Region& body) {
    const Item item(layout);
    const ir::Label end = builder().function().new_label();
    ir::walk(body, [&](ir::Instruction& instruction) {
      item.answer(instruction);
      if (instruction.op == Op::Return)
        instruction = {.op = Op::Exit, .attributes = {.label = end}};
    });
    // A block of its own keeps uniform returns apart from the test for existence, which may vary.
    ir::Instruction block = {.op = Op::Block, .attributes = {.label = end}};
    block.regions.push_back(std::move(body));
    if_(item.exists(), [&] { builder().append(std::move(block)); });
    test = builder().current().body.back().attributes.label;
  });
  return test;
}

}  // namespace lanefuse::passes
