#include "devices/vc4/isa/disassemble.hpp"

#include <array>
#include <bit>

#include <fmt/ranges.h>

#include "devices/vc4/isa/properties.hpp"

namespace lanefuse::vc4 {

namespace {

using fmt::format;
using Parts = std::vector<std::string>;

/// Word number `index` of `words`, where "-" stands for none.
template <class Index>
std::string word_at(std::string_view words, Index index) {
  for (auto skip = static_cast<int>(index); skip > 0; --skip) {
    const std::size_t space = words.find(' ');
    if (space == std::string_view::npos) return format("?{}", static_cast<int>(index));
    words.remove_prefix(space + 1);
  }
  words = words.substr(0, words.find(' '));
  return words == "-" ? "" : std::string(words);
}

std::string name_of(AddOp op) {
  return word_at(
      "nop fadd fsub fmin fmax fminabs fmaxabs ftoi itof ?9 ?10 ?11 add sub shr asr ror shl min "
      "max and or xor not clz ?25 ?26 ?27 ?28 ?29 v8adds v8subs",
      op);
}

std::string name_of(MulOp op) {
  return word_at("nop fmul mul24 v8muld v8min v8max v8adds v8subs", op);
}

std::string file_name(std::uint8_t at, bool is_b) { return format("r{}{}", is_b ? 'b' : 'a', at); }

std::string read_name(std::uint8_t at, bool is_b) {
  switch (at) {
    case address::uniform: return "unif";
    case address::number: return is_b ? "qpu_num" : "elem_num";
    case address::none: return "-";
    case address::vpm: return "vpm";
    case address::vpm_setup: return is_b ? "vw_busy" : "vr_busy";
    case address::dma: return is_b ? "vw_wait" : "vr_wait";
    case address::mutex: return "mutex";
    default: return file_name(at, is_b);
  }
}

std::string write_name(std::uint8_t at, bool is_b) {
  if (is_accumulator(at)) return format("r{}", at - address::r0);
  if (at >= address::sfu_recip) {
    return word_at("recip rsqrt exp2 log2 t0s t0t t0r t0b t1s t1t t1r t1b",
                   at - address::sfu_recip);
  }
  switch (at) {
    case address::tmu_no_swap: return "tmu_noswap";
    case address::r5: return is_b ? "r5rep" : "r5quad";
    case address::host_interrupt: return "interrupt";
    case address::uniforms_address: return "unif_addr";
    case address::vpm_setup: return is_b ? "vw_setup" : "vr_setup";
    case address::dma: return is_b ? "vw_addr" : "vr_addr";
    default: return read_name(at, is_b);
  }
}

std::string small_immediate_name(std::uint8_t code) {
  const std::uint32_t bits = small_immediate_bits(code);
  if (code < 32 || code >= rotation_by_r5) return format("{}", static_cast<std::int32_t>(bits));
  return format("{}{}", std::bit_cast<float>(bits), code < 40 ? ".0" : "");
}

std::string operand(const Instruction& it, Mux mux) {
  if (mux == Mux::B) {
    return it.signal == Signal::SmallImmediate ? small_immediate_name(it.read_b)
                                               : read_name(it.read_b, true);
  }
  std::string name =
      mux == Mux::A ? read_name(it.read_a, false) : format("r{}", static_cast<int>(mux));
  if (mux == unpacked_mux(it)) name += word_at("- .16a .16b .8dr .8a .8b .8c .8d", it.unpack);
  return name;
}

/// The suffixes of the operation, and the destination.
template <class Op>
std::string target(const Instruction& it, const AluFields<Op>& alu) {
  constexpr bool is_mul = std::is_same_v<Op, MulOp>;
  const bool is_b = it.write_swap != is_mul;
  std::string text = word_at(".never - .ifz .ifnz .ifn .ifnn .ifc .ifnc", alu.condition);
  if (it.sets_flags && flags_come_from_mul(it) == is_mul) text += ".setf";
  text += ' ' + write_name(alu.write, is_b);
  if (it.pack == 0 || (it.packs_mul ? !is_mul : is_b)) return text;
  text += word_at("- .16a .16b .8888 .8a .8b .8c .8d .32s .16as .16bs .8888s .8as .8bs .8cs .8ds",
                  it.pack);
  return it.packs_mul ? text + 'f' : text;
}

template <class Op>
std::string operation(const Instruction& it, const AluFields<Op>& alu) {
  if (alu.op == Op::Nop) return alu.write == address::none ? "nop" : "nop" + target(it, alu);
  const bool moves = is_move(alu.op) && alu.a == alu.b;
  const std::string text =
      format("{}{}, {}", moves ? "mov" : name_of(alu.op), target(it, alu), operand(it, alu.a));
  return (moves || is_unary(alu.op)) && alu.a == alu.b ? text : text + ", " + operand(it, alu.b);
}

Parts alu_parts(const Instruction& it) {
  Parts parts = {operation(it, it.add), operation(it, it.mul)};
  if (rotates(it)) {
    const int by = it.read_b - rotation_by_r5;
    parts.back() += by == 0 ? " >> r5" : format(" >> {}", by);
  }
  if (parts.back() == "nop") parts.pop_back();
  // A read has its effect even if no operand uses it.
  if (it.read_a != address::none && !selects(it, Mux::A)) {
    parts.push_back("read " + read_name(it.read_a, false));
  }
  if (it.signal == Signal::SmallImmediate) return parts;
  if (it.read_b != address::none && !selects(it, Mux::B)) {
    parts.push_back("read " + read_name(it.read_b, true));
  }
  if (it.signal == Signal::None) return parts;
  parts.push_back(
      word_at("bkpt - thrsw thrend sbwait sbdone lthrsw loadcv loadc ldcend ldtmu0 ldtmu1 loadam",
              it.signal));
  return parts;
}

Parts load_parts(const Instruction& it) {
  Parts parts;
  std::string value = format("{:#x}", it.immediate);
  if (it.load_mode == LoadMode::Semaphore) {
    const bool decrements = (it.immediate & semaphore_decrement) != 0;
    parts.push_back(format("{} {}", decrements ? "sacq" : "srel", it.immediate & 15));
  } else if (it.load_mode != LoadMode::Word) {
    std::array<std::int32_t, lane_count> lanes = {};
    for (int i = 0; i < lane_count; ++i) lanes[i] = static_cast<std::int32_t>(loaded_lane(it, i));
    value = format("[{}]", fmt::join(lanes, ","));
  }
  const bool uses_mul = it.mul.write != address::none;
  if (it.add.write != address::none || it.sets_flags || (!uses_mul && parts.empty())) {
    parts.push_back(format("ldi{}, {}", target(it, it.add), value));
  }
  if (uses_mul) parts.push_back(format("ldi{}, {}", target(it, it.mul), value));
  return parts;
}

std::string branch_text(const Instruction& it, int number) {
  std::string text = it.is_relative ? "brr" : "bra";
  if (it.branch_condition != BranchCondition::Always) {
    text += '.' + word_at("allz allnz anyz anynz alln allnn anyn anynn allc allnc anyc anync",
                          it.branch_condition);
  }
  text += ' ';
  if (it.add.write != address::none) text += write_name(it.add.write, it.write_swap) + ", ";
  if (it.mul.write != address::none) text += write_name(it.mul.write, !it.write_swap) + ", ";
  if (it.adds_register) text += file_name(it.read_a, false) + " + ";
  if (!it.is_relative) return text + format("{:#x}", it.immediate);
  const int distance = static_cast<std::int32_t>(it.immediate) / instruction_bytes;
  return text + format("@{}", number + 1 + branch_delay_slots + distance);
}

std::string name_of(const Uniform& uniform) {
  const std::string name = word_at(
      "value[ address[ constants scratch global_size[ local_size[ group_count[ global_offset[ "
      "first_group[ groups dimensions qpu_index qpu_count first_vpm_row",
      uniform.kind);
  return name.ends_with('[') ? format("{}{}]", name, uniform.index) : name;
}

}  // namespace

std::string disassemble(const Instruction& instruction, int number) {
  if (instruction.signal == Signal::Branch) return branch_text(instruction, number);
  const Parts parts = instruction.signal == Signal::LoadImmediate ? load_parts(instruction)
                                                                  : alu_parts(instruction);
  return format("{}", fmt::join(parts, "; "));
}

std::string source_place(const Binary& binary, std::size_t instruction) {
  if (instruction >= binary.origins.size()) return "";
  const Origin& origin = binary.origins[instruction];
  if (origin.file < 0) return "";
  return format("{}:{}:{}", binary.files.at(origin.file), origin.line, origin.column);
}

std::string listing(const Binary& binary) {
  std::string text = "# uniforms:";
  for (const Uniform& uniform : binary.uniforms) text += ' ' + name_of(uniform);
  text += format("\n# each QPU has {} VPM rows and {} bytes of scratch memory\n", binary.vpm_rows,
                 binary.scratch_bytes);
  for (int i = 0; i < std::ssize(binary.code); ++i) {
    const std::string line =
        format("{:5}  {:016x}  {}", i, binary.code[i], disassemble(decode(binary.code[i]), i));
    const std::string place = source_place(binary, i);
    text += place.empty() ? line + '\n' : format("{:79} # {}\n", line, place);
  }
  return text;
}

}  // namespace lanefuse::vc4
