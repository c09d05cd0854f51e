#include <numeric>

#include "devices/vc4/compiler/lowering/accesses.hpp"
#include "devices/vc4/compiler/lowering/steps.hpp"
#include "devices/vc4/compiler/lowering/transform.hpp"
#include "lang/vectors.hpp"
#include "passes/swizzles.hpp"
#include "support/bit_types.hpp"

namespace lanefuse::vc4::compiler {

using namespace lang;
using ir::Instruction;
using ir::Op;

namespace {

/// DMA and the TMU both move only whole, aligned elements.
Expr move_bytes(const Instruction& instruction, const Access& access) {
  const int lanes = access.type.lanes;
  Expr pointers = access.pointer;
  if (lanes > 1 && !pointers.type().is_vector()) {
    pointers = builder().ptr_add(pointers.value(), passes::lane_numbers(int32, lanes).value(),
                                 access.bytes);
  }
  Expr words = instruction.op == Op::Store ? to_words(access.value) : constant({uint32, lanes}, 0);
  for (int byte = 0; byte < access.bytes; ++byte) {
    std::vector<ir::Value> operands = {passes::advance_bytes(pointers, byte).value()};
    if (instruction.op == Op::Store)
      operands.push_back(cast_lanes(uint8, words >> 8 * byte).value());
    if (access.mask.exists()) operands.push_back(access.mask.value());
    const ir::Attributes attributes = {.align = 1, .flags = instruction.attributes.flags};
    if (instruction.op == Op::Store) {
      builder().emit_effect(Op::Store, operands, attributes);
    } else {
      words =
          words | cast_lanes(uint32, builder().emit(Op::Load, {uint8, lanes}, operands, attributes))
                      << 8 * byte;
    }
  }
  return from_words(access.type, words);
}

/// Such as a pixel's four bytes, which can then move as one word.
bool move_in_larger_pieces(const Instruction& instruction, const Access& access) {
  const int piece = std::gcd(std::min<int>(instruction.attributes.align, 4), access.type.bytes(32));
  if (piece <= access.bytes || !access.is_whole_row() || access.type.is_bool()) return false;
  const ir::Type pieces = {unsigned_of_size(piece), access.type.bytes(32) / piece};
  const ir::Attributes attributes = {.align = instruction.attributes.align,
                                     .flags = instruction.attributes.flags};
  if (instruction.op == Op::Store) {
    builder().emit_effect(
        Op::Store, {access.pointer.value(), bitcast(pieces, access.value).value()}, attributes);
  } else {
    define(
        instruction.result(),
        bitcast(access.type, builder().emit(Op::Load, pieces, instruction.operands, attributes)));
  }
  return true;
}

void simplify(const Instruction& instruction, bool keeps_vectors) {
  const Access access(instruction);
  if (!keeps_vectors && move_in_larger_pieces(instruction, access)) return;
  // A device's own use of the text must not come from outside.
  Instruction plain = instruction;
  plain.attributes.text.clear();
  Expr loaded;
  if (std::cmp_less(instruction.attributes.align, access.bytes)) {
    loaded = move_bytes(plain, access);
  } else if (instruction.op == Op::Load && access.mask.exists()) {
    loaded = builder().emit(Op::Load, access.type, plain.operands, plain.attributes);
  } else {
    return builder().append(std::move(plain));
  }
  if (instruction.op == Op::Store) return;
  define(instruction.result(),
         access.mask.exists() ? select(access.mask, loaded, from_bits(access.type, 0)) : loaded);
}

Expr regroup(Expr from, ir::Type to) {
  const int have = from.type().lanes;
  const int narrow_bits = 8 * itemsize(have > to.lanes ? from.dtype() : to.element);
  const Expr words = to_words(from);
  std::vector<int> lanes(to.lanes);
  if (have < to.lanes) {
    const int parts = to.lanes / have;
    Exprs shifts(to.lanes);
    for (int k = 0; k < to.lanes; ++k) {
      lanes[k] = k / parts;
      shifts[k] = word(k % parts * narrow_bits);
    }
    return from_words(to,
                      (have == 1 ? splat(words, to.lanes) : pick(words, lanes)) >> pack(shifts));
  }
  const int parts = have / to.lanes;
  Expr joined = constant({uint32, to.lanes}, 0);
  for (int part = 0; part < parts; ++part) {
    for (int k = 0; k < to.lanes; ++k) lanes[k] = k * parts + part;
    joined = joined | (pick(words, lanes) & ((1 << narrow_bits) - 1)) << part * narrow_bits;
  }
  return from_words(to, joined);
}

}  // namespace

void simplify_accesses(ir::Function& kernel, bool keeps_vectors) {
  transform(kernel, [&](const Instruction& each) {
    if (each.op == Op::Load || each.op == Op::Store) {
      simplify(each, keeps_vectors);
    } else if (each.op == Op::Bitcast && each.result().type.lanes != each.operands[0].type.lanes) {
      define(each.result(), regroup(each.operands[0], each.result().type));
    } else {
      return false;
    }
    return true;
  });
}

}  // namespace lanefuse::vc4::compiler
