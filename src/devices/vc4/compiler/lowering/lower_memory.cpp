#include <algorithm>
#include <map>

#include "devices/vc4/compiler/lowering/aliasing.hpp"
#include "devices/vc4/compiler/lowering/lookups.hpp"
#include "devices/vc4/compiler/lowering/polynomial.hpp"
#include "devices/vc4/compiler/lowering/steps.hpp"
#include "devices/vc4/compiler/lowering/transfers.hpp"
#include "devices/vc4/compiler/lowering/transform.hpp"
#include "devices/vc4/compiler/setups.hpp"
#include "ir/evaluate.hpp"
#include "lang/vectors.hpp"
#include "passes/swizzles.hpp"
#include "support/integers.hpp"

namespace lanefuse::vc4::compiler {

using namespace lang;
using ir::Instruction;
using ir::Op;

namespace {

/// Where the lanes of an access lie: at equal distances from `first`, or else at `each`.
struct Placement {
  Expr first;
  std::uint32_t stride = 0;
  Expr each;
};

/// Whether it is the access's only transfer.
using RunMover = FunctionRef<void(Transfers::Run, Expr address, bool is_only)>;

/// A transfer has no mask, so each run of lanes that take part gets its own, lowest first.
void for_each_run(const Access& access, const Placement& where, RunMover move) {
  const int lanes = access.type.lanes;
  const auto whole = [&] { move({word(0), word(lanes)}, where.first, true); };
  if (lanes == 1) return access.mask.exists() ? if_(access.mask, whole) : whole();
  const auto in_runs = [&] {
    // Lane 0 has the top bit, so that `clz` finds the lowest.
    const Expr own_bit =
        from_bits({uint32, lanes}, 1U << 31) >> passes::lane_numbers(uint32, lanes);
    Expr all = word(~(~0U >> lanes));
    if (access.mask.exists()) {
      const Expr bits = select(access.mask, own_bit, 0);
      all = passes::reduce_lanes(ir::Combine::Or, resize(bits, ceil_power_of_two(lanes)));
    }
    const Var left(all);
    while_([&] { return left.get() != 0; },
           [&] {
             const Expr first = apply(Op::Clz, {left.get()});
             if (where.each.exists()) {
               left.set(left.get() ^ word(1U << 31) >> first);
               return move({first, word(1)},
                           passes::lane_at(resize(where.each, ceil_power_of_two(lanes)),
                                           cast(int32, first)),
                           false);
             }
             const Expr count = apply(Op::Clz, {~(left.get() << first)});
             left.set(left.get() & word(~0U) >> (first + count));
             move({first, count}, where.first + first * where.stride, false);
           });
  };
  if (where.each.exists()) return in_runs();
  if (!access.mask.exists()) return whole();
  if_(passes::reduce_lanes(ir::Combine::And, resize(access.mask, ceil_power_of_two(lanes))), whole,
      in_runs);
}

class MemoryLowerer {
 public:
  MemoryLowerer(const ir::Function& kernel, Resources& resources)
      : polynomials_(kernel), aliasing_(kernel, resources.overlaps), resources_(resources) {}

  bool operator()(const Instruction& instruction) {
    if (port_of(instruction)) return false;
    switch (instruction.op) {
      case Op::Alloc:
        define(instruction.result(), cast(instruction.result().type, place(instruction)));
        break;
      case Op::Load:
        define(instruction.result(),
               tmu_of(instruction) ? look_up(instruction) : load(Access(instruction)));
        break;
      case Op::Store: store(Access(instruction)); break;
      case Op::Fence: wait_for(Port::Store); break;
      default:
        if (!is_atomic(instruction.op)) return false;
        update(instruction);
    }
    return true;
  }

 private:
  Expr place(const Instruction& alloc) {
    Binary& binary = resources_.binary;
    const ir::Attributes& wanted = alloc.attributes;
    binary.alignment = std::max(binary.alignment, wanted.align);
    if (alloc.result().type.space != ir::Space::Constant) {
      const std::int64_t offset = round_up(binary.scratch_bytes, wanted.align);
      binary.scratch_bytes = offset + static_cast<std::int64_t>(wanted.imm);
      return resources_.uniform(Uniform::Kind::Scratch) + offset;
    }
    const auto [entry, is_new] = constants_.try_emplace(
        {wanted.align, wanted.data}, round_up(std::ssize(binary.constants), wanted.align));
    if (is_new) {
      binary.constants.resize(entry->second);
      binary.constants.insert(binary.constants.end(), wanted.data.begin(), wanted.data.end());
    }
    return resources_.uniform(Uniform::Kind::Constants) + entry->second;
  }

  Expr look_up(const Instruction& instruction) {
    const Access load(instruction);
    // Taking turns lets the scheduler have twice as many lookups under way.
    const bool is_second = tmu_of(instruction) == Port::Tmu1 || lookups_++ % 2 == 1;
    request(is_second ? Port::Tmu1 : Port::Tmu0, load, resources_);
    return receive(is_second ? Port::Tmu1 : Port::Tmu0, load);
  }

  [[nodiscard]] Placement placement(const Access& access, bool may_have_gaps) const {
    const auto bytes = static_cast<std::uint32_t>(access.bytes);
    if (!access.pointer.type().is_vector()) return {cast(uint32, access.pointer), bytes};
    const Polynomial address = polynomials_.of(access.pointer.value());
    const Polynomial first = address.part(
        [](Polynomial::Atom atom) { return !atom.is_lane() && !atom.value.type.is_vector(); });
    const std::uint32_t stride = address.factor_of(Polynomial::lane).constant().value_or(0);
    const bool fits =
        stride == bytes || (may_have_gaps && bytes == 4 && stride - bytes <= setup::max_store_gap);
    if (!fits || address != first + Polynomial(Polynomial::lane) * stride)
      return {.each = cast_lanes(uint32, access.pointer)};
    return {cast(uint32, cast(access.pointer.type().scalar(), first.record())), stride};
  }

  Expr load(const Access& access) {
    const Transfers transfers(access.bytes, resources_);
    const int row = resources_.store_rows;
    resources_.load_rows = std::max(resources_.load_rows, 1);
    const Placement where = placement(access, false);
    if (aliasing_.may_be_written(access.pointer.value())) wait_for(Port::Store);
    for_each_run(access, where, [&](Transfers::Run run, Expr address, bool) {
      transfers.load_run(word(row), run, address);
    });
    const Expr loaded = transfers.read_rows(access.type, row, 1).front();
    return access.mask.exists() ? select(access.mask, loaded, from_bits(access.type, 0)) : loaded;
  }

  void store(const Access& access) {
    const Transfers transfers(access.bytes, resources_);
    const Placement where = placement(access, true);
    wait_for(Port::Store);
    transfers.write_row(access.value, word(0), word(0));
    for_each_run(access, where, [&](Transfers::Run run, Expr address, bool is_only) {
      transfers.store_run(run, address, where.each.exists() ? access.bytes : where.stride, is_only);
    });
  }

  /// No other QPU reaches local memory, and a word is loaded as a whole.
  void update(const Instruction& atomic) {
    const Expr pointer = atomic.operands[0];
    const Expr given = atomic.operands.back();
    const bool locks = pointer.type().space == ir::Space::Global && atomic.op != Op::AtomicLoad;
    const auto put = [&](Expr value) {
      store(Access({Op::Store, {}, {pointer.value(), value.value()}}));
    };
    wait_for(Port::Store);
    if (locks) wait_for(Port::Mutex);
    const Expr old = atomic.results.empty()
                         ? Expr()
                         : load(Access({Op::Load, atomic.results, {pointer.value()}}));
    if (atomic.op == Op::AtomicCas) {
      if_(to_words(old) == to_words(atomic.operands[1]), [&] { put(given); });
    } else if (atomic.op == Op::Atomic && atomic.attributes.combine != ir::Combine::Exchange) {
      put(apply(ir::combining_op(atomic.attributes.combine), {old, given}));
    } else if (atomic.op != Op::AtomicLoad) {
      put(given);
    }
    if (locks) {
      wait_for(Port::Store);
      write_port(Port::Mutex, word(0));
    }
    if (old.exists()) define(atomic.result(), old);
  }

  Polynomials polynomials_;
  Aliasing aliasing_;
  Resources& resources_;
  int lookups_ = 0;
  std::map<std::pair<std::uint32_t, std::vector<std::uint8_t>>, std::int64_t> constants_;
};

}  // namespace

void lower_memory(ir::Function& kernel, Resources& resources) {
  transform(kernel, MemoryLowerer(kernel, resources));
}

}  // namespace lanefuse::vc4::compiler
