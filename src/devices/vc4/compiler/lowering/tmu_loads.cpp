// The TMU's caches never hear of a DMA store, so a load may use them only if no store to its memory
// can come first. Items that do not synchronise may not read what others write, so for them only
// the order of one item's code counts.

#include <algorithm>

#include "devices/vc4/compiler/lowering/accesses.hpp"
#include "devices/vc4/compiler/lowering/aliasing.hpp"
#include "devices/vc4/compiler/lowering/polynomial.hpp"
#include "devices/vc4/compiler/lowering/steps.hpp"
#include "devices/vc4/compiler/lowering/tested_loop.hpp"
#include "devices/vc4/compiler/ports.hpp"
#include "devices/vc4/compiler/timing.hpp"

namespace lanefuse::vc4::compiler {

using ir::Instruction;
using ir::Op;

namespace {

static_assert(timing::tmu_miss <= timing::load_start + timing::load_row,
              "even a lookup that misses must beat a transfer, for every safe load to be moved");

class Marker {
 public:
  Marker(const ir::Function& kernel, const Resources& resources)
      : aliasing_(kernel, resources.overlaps), polynomials_(kernel) {
    // Kernels often peek at a value that others are updating, and then try an atomic.
    ir::walk(kernel.body, [&](const Instruction& each) {
      if (is_atomic(each.op) && writes_memory(each.op)) earlier_writes_.push_back(each.operands[0]);
    });
  }

  void visit(ir::Region& region) {
    for (Instruction& each : region.body) {
      if (each.op == Op::Load && is_safe(each)) send_through(Port::Tmu0, each);
      note(each);
      if (each.op == Op::Loop) loops_.push_back(&each);
      for (ir::Region& nested : each.regions) visit(nested);
      if (each.op == Op::Loop) loops_.pop_back();
    }
  }

 private:
  void note(const Instruction& each) {
    has_synchronised_ |= synchronises(each);
    if (writes_memory(each.op)) earlier_writes_.push_back(each.operands[0]);
  }

  [[nodiscard]] bool is_safe(const Instruction& load) const {
    const ir::Value pointer = load.operands[0];
    const ir::Space space = pointer.type.space;
    if (is_volatile(load) || space == ir::Space::Local || space == ir::Space::Private) return false;
    if (!aliasing_.may_be_written(pointer)) return true;
    // A lookup takes a whole word, and another item may have stored to the rest of that.
    if (has_synchronised_ || Access(load).bytes < 4) return false;
    const auto aliases = [&](ir::Value written) { return aliasing_.may_alias(pointer, written); };
    if (std::ranges::any_of(earlier_writes_, aliases)) return false;
    if (loops_.empty()) return true;
    bool is_safe = true;
    ir::walk(loops_.front()->regions[0], [&](const Instruction& each) {
      const bool writes_it = writes_memory(each.op) && aliases(each.operands[0]);
      is_safe &= !synchronises(each) && (!writes_it || updates_in_place(load, each));
    });
    return is_safe;
  }

  /// Whether each trip of the only loop stores just where it has loaded, and then moves on.
  [[nodiscard]] bool updates_in_place(const Instruction& load, const Instruction& store) const {
    const Instruction& loop = *loops_.front();
    const std::optional<TestedLoop> tested = TestedLoop::match(loop);
    if (loops_.size() > 1 || store.op != Op::Store || !tested ||
        Access(store).type != load.result().type)
      return false;
    const Polynomial address = polynomials_.of(load.operands[0]);
    const std::optional<Polynomial> step = polynomials_.step(address, loop);
    if (!step || address != polynomials_.of(store.operands[0])) return false;
    const auto bytes = static_cast<std::uint32_t>(load.result().type.bytes(32));
    if (const std::optional<std::uint32_t> known = step->constant())
      return std::min(*known, -*known) >= bytes;
    // A step that is known only at the launch cannot be 0 if the loop's end depends on it.
    const Instruction* test = polynomials_.definitions().of(tested->condition);
    if (test == nullptr || (test->op != Op::Lt && test->op != Op::Le) ||
        !test->operands[0].type.is_int())
      return false;
    const std::optional<Polynomial> gain = polynomials_.step(
        polynomials_.of(test->operands[0]) - polynomials_.of(test->operands[1]), loop);
    return gain && (*step == *gain * bytes || *step == *gain * -bytes) &&
           std::ranges::none_of(tested->body, escapes);
  }

  Aliasing aliasing_;
  Polynomials polynomials_;
  std::vector<const Instruction*> loops_;
  std::vector<ir::Value> earlier_writes_;
  bool has_synchronised_ = false;
};

}  // namespace

void tmu_loads(ir::Function& kernel, const Resources& resources) {
  Marker(kernel, resources).visit(kernel.body);
}

}  // namespace lanefuse::vc4::compiler
