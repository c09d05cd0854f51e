#include "ir/evaluate.hpp"
#include "passes/emulation.hpp"
#include "passes/rewrite.hpp"
#include "support/bit_types.hpp"

namespace lanefuse::passes {

using namespace lang;
using ir::Combine;
using ir::Instruction;
using ir::Op;

namespace {

Expr bits_of(Expr value) { return bitcast(unsigned_of_size(itemsize(value.dtype())), value); }

Expr updated(const Instruction& update, Expr old) {
  const Expr given = update.operands.back();
  if (update.op == Op::AtomicCas) {
    return select(bits_of(old) == bits_of(update.operands[1]), given, old);
  }
  const Combine combine = update.attributes.combine;
  return combine == Combine::Exchange ? given : apply(ir::combining_op(combine), {old, given});
}

Expr on_private_memory(const Instruction& access) {
  const Expr place = access.operands[0];
  if (access.op == Op::AtomicStore) {
    store(place, access.operands[1]);
    return {};
  }
  const Expr old = load(access.result().type, place);
  if (access.op != Op::AtomicLoad) store(place, updated(access, old));
  return old;
}

Expr read_bits(DType bits, Expr place, NativeAtomics native) {
  if (native.load_and_store) return atomic_load(bits, place);
  return atomic(Combine::Add, place, constant(bits, 0));
}

/// Some item succeeds in every round, so items that run in step cannot deadlock.
Expr by_compare_and_swap(const Instruction& update, NativeAtomics native) {
  const Expr place = update.operands[0];
  const ir::Type type = update.result().type;
  const DType bits = unsigned_of_size(itemsize(type.element));
  const Expr first = read_bits(bits, place, native);
  const auto attempt = [&](ir::Label loop, std::span<const ir::Value> guess) {
    const Expr old = bitcast(type, guess[0]);
    const Expr seen = atomic_cas(place, guess[0], bits_of(updated(update, old)));
    if_(seen == Expr(guess[0]), [&] { builder().exit(loop, {old.value()}); });
    return std::vector{seen.value()};
  };
  return builder().loop({first.value()}, {&type, 1}, attempt).front();
}

Expr relaxed(const Instruction& access, NativeAtomics native) {
  const Expr place = access.operands[0];
  const Expr given = access.operands.back();
  if (access.op == Op::AtomicStore) {
    if (native.load_and_store) {
      atomic_store(place, given);
    } else {
      atomic(Combine::Exchange, place, bits_of(given));
    }
    return {};
  }
  const ir::Type type = access.result().type;
  const Combine combine = access.attributes.combine;
  if (access.op == Op::AtomicLoad) {
    return bitcast(type, read_bits(unsigned_of_size(itemsize(type.element)), place, native));
  }
  if (access.op == Op::AtomicCas) {
    return bitcast(type, atomic_cas(place, bits_of(access.operands[1]), bits_of(given)));
  }
  if (combine == Combine::Exchange) return bitcast(type, atomic(combine, place, bits_of(given)));
  const bool is_native =
      type.is_int() ? combine != Combine::Mul : combine == Combine::Add && native.float_add;
  return is_native ? atomic(combine, place, given) : by_compare_and_swap(access, native);
}

}  // namespace

void expand_atomics(ir::Function& kernel, NativeAtomics native) {
  rewrite(kernel, [&](const Instruction& access) -> Replacement {
    if (access.op < Op::AtomicLoad || access.op > Op::AtomicCas) return std::nullopt;
    if (access.operands[0].type.space == ir::Space::Private) return on_private_memory(access);
    const ir::Order order = access.attributes.order;
    const auto fence_unless = [&](ir::Order needless) {
      if (order == ir::Order::Relaxed || order == needless) return;
      builder().emit_effect(Op::Fence, {},
                            {.order = ir::Order::AcquireRelease, .scope = access.attributes.scope});
    };
    fence_unless(ir::Order::Acquire);
    const Expr result = relaxed(access, native);
    fence_unless(ir::Order::Release);
    return result;
  });
}

}  // namespace lanefuse::passes
