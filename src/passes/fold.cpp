#include "passes/passes.hpp"
#include "passes/simplifier.hpp"

namespace lanefuse::passes {

using namespace ir;

namespace {

bool ends_by_leaving(const Region& region, Label label) {
  const Instruction& last = region.body.back();
  return last.op == Op::Exit && last.attributes.label == label;
}

class Folder {
 public:
  explicit Folder(Function& function)
      : builder_(function), simplifier_(builder_), exits_(function.label_count) {}

  void fold_region(Region& region) {
    region = builder_.region(std::move(region.arguments), [&] {
      builder_.current().body.reserve(region.body.size());
      for (Instruction& instruction : region.body) {
        if (!builder_.terminated()) fold_instruction(instruction);
      }
    });
  }

 private:
  void fold_instruction(Instruction& instruction) {
    values_.apply(instruction);
    builder_.set_location(instruction.location);
    if (has(instruction.op, Pure)) {
      const Value result = instruction.result();
      return values_.replace(result, simplifier_.add(std::move(instruction)));
    }
    if (has(instruction.op, Structured)) return fold_construct(instruction);
    if (is_alone_in_subgroup(instruction)) {
      return values_.replace(instruction.result(), instruction.operands[0]);
    }
    if (instruction.op == Op::Exit) ++exits_[instruction.attributes.label];
    if (instruction.op == Op::Load || instruction.op == Op::Store) drop_full_mask(instruction);
    builder_.append(std::move(instruction));
  }

  [[nodiscard]] bool is_alone_in_subgroup(const Instruction& instruction) const {
    return has(instruction.op, Convergent) && instruction.op != Op::Barrier &&
           builder_.function().subgroup_size == 1;
  }

  void drop_full_mask(Instruction& access) const {
    const bool masked = access.operands.size() == (access.op == Op::Load ? 2U : 3U);
    if (masked && simplifier_.constant(access.operands.back()) == 1) access.operands.pop_back();
  }

  void fold_construct(Instruction& construct) {
    if (construct.op == Op::If) choose_branch(construct);
    for (Region& region : construct.regions) fold_region(region);
    if (construct.op == Op::Block && dissolve(construct)) return;
    if (construct.op == Op::If && turn_into_selects(construct)) return;
    builder_.append(std::move(construct));
  }

  /// An `if` with a constant condition becomes a block.
  void choose_branch(Instruction& branch) const {
    const std::optional<Bits> condition = simplifier_.constant(branch.operands[0]);
    if (!condition) return;
    branch.regions.erase(branch.regions.begin() + (*condition != 0 ? 1 : 0));
    branch.operands.clear();
    branch.op = Op::Block;
  }

  /// A block that nothing leaves early is just its contents.
  bool dissolve(Instruction& block) {
    const Label label = block.attributes.label;
    std::vector<Instruction>& body = block.regions[0].body;
    const bool falls_out = ends_by_leaving(block.regions[0], label);
    if (exits_[label] != (falls_out ? 1 : 0)) return false;
    if (falls_out) {
      for (std::size_t i = 0; i < block.results.size(); ++i) {
        values_.replace(block.results[i], body.back().operands[i]);
      }
      body.pop_back();
    }
    for (Instruction& instruction : body) builder_.append(std::move(instruction));
    return true;
  }

  bool turn_into_selects(const Instruction& branch) {
    for (const Region& region : branch.regions) {
      if (region.body.size() != 1 || !ends_by_leaving(region, branch.attributes.label))
        return false;
    }
    const std::vector<Value>& yes = branch.regions[0].body[0].operands;
    const std::vector<Value>& no = branch.regions[1].body[0].operands;
    for (std::size_t i = 0; i < yes.size(); ++i) {
      values_.replace(branch.results[i], simplifier_.make(Op::Select, yes[i].type,
                                                          {branch.operands[0], yes[i], no[i]}));
    }
    return true;
  }

  Builder builder_;
  Simplifier simplifier_;
  Substitution values_;
  /// By label, counting only exits that folding has kept.
  std::vector<int> exits_;
};

}  // namespace

void fold(Function& function) { Folder(function).fold_region(function.body); }

}  // namespace lanefuse::passes
