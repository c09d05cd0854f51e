#include <unordered_set>

#include "passes/passes.hpp"
#include "passes/substitution.hpp"
#include "passes/tracked_undefined.hpp"
#include "support/hash.hpp"

namespace lanefuse::passes {

using namespace ir;

namespace {

struct Hash {
  std::size_t operator()(const Instruction* instruction) const noexcept {
    const Type type = instruction->result().type;
    const unsigned kind = static_cast<unsigned>(instruction->op) << 24 |
                          static_cast<unsigned>(type.element) << 16 | type.lanes;
    std::uint64_t hash = hash_combine(kind, instruction->attributes.imm);
    // A sum, so that the order of commutative operands does not count.
    std::uint64_t operands = 0;
    for (const Value operand : instruction->operands) operands += hash_combine(1, operand.id);
    for (const int lane : instruction->attributes.lanes) hash = hash * 31 + lane;
    return hash_combine(hash, operands);
  }
};

struct Equal {
  bool operator()(const Instruction* a, const Instruction* b) const {
    if (a->op != b->op || a->result().type != b->result().type) return false;
    if (is_tracked_undefined(*a) && a->location.line != b->location.line) return false;
    const bool swapped = has(a->op, Commutative) && a->operands[0] == b->operands[1] &&
                         a->operands[1] == b->operands[0];
    return (swapped || a->operands == b->operands) && a->attributes == b->attributes;
  }
};

class Merger {
 public:
  void visit(Region& region) {
    for (Instruction& instruction : region.body) {
      values_.apply(instruction);
      for (Region& nested : instruction.regions) visit(nested);
      if (!has(instruction.op, Pure)) continue;
      const auto [earlier, is_new] = visible_.insert(&instruction);
      if (!is_new) values_.replace(instruction.result(), (*earlier)->result());
    }
    for (const Instruction& instruction : region.body) {
      if (has(instruction.op, Pure) && !was_merged(instruction)) visible_.erase(&instruction);
    }
    std::erase_if(region.body, [&](const Instruction& each) { return was_merged(each); });
  }

 private:
  [[nodiscard]] bool was_merged(const Instruction& instruction) const {
    return has(instruction.op, Pure) && values_(instruction.result()) != instruction.result();
  }

  std::unordered_set<const Instruction*, Hash, Equal> visible_;
  Substitution values_;
};

}  // namespace

void merge_common(Function& function) { Merger().visit(function.body); }

}  // namespace lanefuse::passes
