#pragma once

// What the fields of an instruction mean together.

#include "devices/vc4/isa/instruction.hpp"

namespace lanefuse::vc4 {

inline constexpr int instruction_bytes = 8;

constexpr bool is_file_register(std::uint8_t at) { return at < file_registers; }
/// Of a write: r0 to r3.
constexpr bool is_accumulator(std::uint8_t at) { return at >= address::r0 && at < address::r0 + 4; }
constexpr bool is_sfu(std::uint8_t at) {
  return at >= address::sfu_recip && at <= address::sfu_log2;
}
constexpr bool is_tmu(std::uint8_t at) { return at == address::tmu0 || at == address::tmu1; }
/// The data, the set-up words or the DMA engines.
constexpr bool is_vpm(std::uint8_t at) { return at >= address::vpm && at <= address::dma; }

constexpr bool is_unary(AddOp op) {
  return op == AddOp::FloatToInt || op == AddOp::IntToFloat || op == AddOp::Not || op == AddOp::Clz;
}
constexpr bool is_unary(MulOp /*op*/) { return false; }
/// With one operand twice, it gives that operand.
constexpr bool is_move(AddOp op) { return op == AddOp::Or; }
constexpr bool is_move(MulOp op) { return op == MulOp::V8Min; }
constexpr bool takes_floats(AddOp op) { return op >= AddOp::FAdd && op <= AddOp::FloatToInt; }
constexpr bool takes_floats(MulOp op) { return op == MulOp::FMul; }
constexpr bool gives_float(AddOp op) {
  return (op >= AddOp::FAdd && op <= AddOp::FMaxAbs) || op == AddOp::IntToFloat;
}
constexpr bool gives_float(MulOp op) { return op == MulOp::FMul; }

template <class Op>
constexpr bool selects(const AluFields<Op>& alu, Mux mux) {
  return alu.op != Op::Nop && (alu.a == mux || alu.b == mux);
}
constexpr bool selects(const Instruction& it, Mux mux) {
  return selects(it.add, mux) || selects(it.mul, mux);
}

constexpr Mux unpacked_mux(const Instruction& it) { return it.packs_mul ? Mux::R4 : Mux::A; }
constexpr bool rotates(const Instruction& it) {
  return it.signal == Signal::SmallImmediate && it.read_b >= rotation_by_r5;
}
constexpr bool pops_tmu(const Instruction& it) {
  return it.signal == Signal::PopTmu0 || it.signal == Signal::PopTmu1;
}
constexpr bool uses_semaphore(const Instruction& it) {
  return it.signal == Signal::LoadImmediate && it.load_mode == LoadMode::Semaphore;
}
constexpr bool flags_come_from_mul(const Instruction& it) {
  return it.signal < Signal::LoadImmediate && it.add.op == AddOp::Nop;
}
/// `none` where the field holds a small immediate.
constexpr std::uint8_t address_read_in_b(const Instruction& it) {
  return it.signal == Signal::SmallImmediate ? address::none : it.read_b;
}
/// `none` if the condition is never met.
template <class Op>
constexpr std::uint8_t address_written(const Instruction& it, const AluFields<Op>& alu) {
  return it.signal != Signal::Branch && alu.condition == Condition::Never ? address::none
                                                                          : alu.write;
}

/// What a load immediate gives in one lane.
constexpr std::uint32_t loaded_lane(const Instruction& it, int lane) {
  const std::uint32_t low = it.immediate >> lane & 1;
  const std::uint32_t high = it.immediate >> (lane_count + lane) & 1;
  if (it.load_mode == LoadMode::SignedLanes) return low - 2 * high;
  return it.load_mode == LoadMode::UnsignedLanes ? low + 2 * high : it.immediate;
}

}  // namespace lanefuse::vc4
