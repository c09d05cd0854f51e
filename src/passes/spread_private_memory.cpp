#include <algorithm>
#include <numeric>

#include "ir/builder.hpp"
#include "ir/verify.hpp"
#include "passes/substitution.hpp"
#include "passes/vectorize_steps.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::passes {

using namespace ir;

namespace {

bool is_private_alloc(const Instruction& instruction) {
  return instruction.op == Op::Alloc && instruction.result().type.space == Space::Private;
}

class Spreader {
 public:
  Spreader(Function& kernel, int width) : kernel_(kernel), builder_(kernel), width_(width) {}

  void run() {
    walk(kernel_.body, [&](const Instruction& instruction) { survey(instruction); });
    if (found_) rewrite(kernel_.body);
  }

 private:
  /// How an allocation is used.
  struct Usage {
    /// The size of every access, or 0 before the first.
    std::int64_t element = 0;
    /// Divides every offset.
    std::int64_t step = 0;
    /// Its address goes where it cannot be followed, or accesses differ in size.
    bool opaque = false;

    [[nodiscard]] bool interleaves() const {
      return !opaque && element != 0 && step % element == 0;
    }
  };

  void survey(const Instruction& instruction) {
    if (is_private_alloc(instruction)) {
      found_ = true;
      roots_[instruction.result()] = instruction.result();
    }
    for (std::size_t i = 0; i < instruction.operands.size(); ++i) {
      const Value root = roots_[instruction.operands[i]];
      if (!root.exists()) continue;
      Usage& usage = usages_[root];
      if (instruction.op == Op::PtrAdd) {
        roots_[instruction.result()] = root;
        // The low bits decide, and they are the same for a negative scale.
        usage.step = std::gcd(usage.step, instruction.attributes.imm % max_alignment);
      } else if (i == 0 && (instruction.op == Op::Load || instruction.op == Op::Store)) {
        const Value moved =
            instruction.op == Op::Load ? instruction.result() : instruction.operands[1];
        const int bytes = moved.type.bytes(kernel_.address_bits);
        usage.opaque |= moved.type.is_vector() || (usage.element != 0 && usage.element != bytes);
        usage.element = bytes;
      } else {
        usage.opaque = true;
      }
    }
  }

  void rewrite(Region& region) {
    region = builder_.region(std::move(region.arguments), [&] {
      for (Instruction& instruction : region.body) {
        for (Region& nested : instruction.regions) rewrite(nested);
        if (is_private_alloc(instruction)) {
          spread(instruction);
        } else {
          adjust_use(instruction);
          builder_.append(std::move(instruction));
        }
      }
    });
  }

  void spread(Instruction& alloc) {
    const Value own = alloc.result();
    const Usage usage = usages_[own];
    Attributes& attributes = alloc.attributes;
    const std::int64_t bytes =
        round_up(attributes.imm, std::max<std::int64_t>(attributes.align, 8));
    attributes.imm = bytes * width_;
    if (attributes.imm > max_alloc_bytes) {
      fail<CompileError>(
          "kernel '{}' has a private array '{}' of {} bytes, too large for {} items at once; keep "
          "it in a buffer",
          kernel_.name, attributes.text, bytes, width_);
    }
    const Value shared = builder_.emit(Op::Alloc, own.type, {}, attributes);
    const std::uint64_t between_lanes = usage.interleaves() ? usage.element : bytes;
    const Value lane = builder_.emit(Op::LaneId, int32, {});
    builder_.append({Op::PtrAdd, {own}, {shared, lane}, {.imm = between_lanes}});
  }

  void adjust_use(Instruction& instruction) {
    if (instruction.operands.empty()) return;
    const Value root = roots_[instruction.operands[0]];
    if (!root.exists() || !usages_[root].interleaves()) return;
    if (instruction.op == Op::PtrAdd) {
      instruction.attributes.imm *= width_;
    } else {
      instruction.attributes.align = std::gcd(instruction.attributes.align, usages_[root].element);
    }
  }

  Function& kernel_;
  Builder builder_;
  int width_;
  bool found_ = false;
  /// The allocation that a pointer is an offset from.
  ValueMap<Value> roots_;
  ValueMap<Usage> usages_;
};

}  // namespace

void spread_private_memory(Function& kernel, int width) { Spreader(kernel, width).run(); }

}  // namespace lanefuse::passes
