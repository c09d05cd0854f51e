#include <bit>
#include <random>

#include <gmock/gmock.h>

#include "devices/vc4/isa/disassemble.hpp"
#include "harness/qpu_assembler.hpp"

namespace lanefuse::test {
namespace {

using namespace vc4;
using testing::HasSubstr;

constexpr std::uint64_t at(std::uint64_t value, int lowest) { return value << lowest; }

TEST(Encoding, GivesTheKnownWords) {
  EXPECT_EQ(encode({}), 0x100009e7009e7000);
  EXPECT_EQ(assemble("mov r0, unif").code[0], 0x1002082715827d80);
}

TEST(Encoding, PutsEachFieldInItsPlace) {
  EXPECT_EQ(encode({.signal = Signal::PopTmu1,
                    .add = {AddOp::Xor, Condition::NotZero, 17, Mux::R1, Mux::A},
                    .mul = {MulOp::V8Max, Condition::Carry, 35, Mux::B, Mux::R4},
                    .sets_flags = true,
                    .read_a = 9,
                    .read_b = 48,
                    .pack = 13,
                    .unpack = 6,
                    .packs_mul = true}),
            at(11, 60) | at(6, 57) | at(1, 56) | at(13, 52) | at(3, 49) | at(6, 46) | at(1, 45) |
                at(17, 38) | at(35, 32) | at(5, 29) | at(22, 24) | at(9, 18) | at(48, 12) |
                at(1, 9) | at(6, 6) | at(7, 3) | 4);
  EXPECT_EQ(encode({.signal = Signal::LoadImmediate,
                    .write_swap = true,
                    .immediate = 0x89abcdef,
                    .load_mode = LoadMode::UnsignedLanes}),
            at(14, 60) | at(3, 57) | at(1, 44) | at(39, 38) | at(39, 32) | 0x89abcdef);
  EXPECT_EQ(encode({.signal = Signal::Branch,
                    .read_a = 6,
                    .immediate = 0xffffffe0,
                    .branch_condition = BranchCondition::AnyCarry,
                    .is_relative = true,
                    .adds_register = true}),
            at(15, 60) | at(10, 52) | at(1, 51) | at(1, 50) | at(6, 45) | at(39, 38) | at(39, 32) |
                0xffffffe0);
}

TEST(Encoding, ABranchWithoutARegisterLeavesTheFlagsAlone) {
  // The low bit of its register doubles as the one that sets them, and `none` is odd.
  EXPECT_EQ(encode({.signal = Signal::Branch}) >> 45 & 1, 0);
}

TEST(Encoding, DecodingLosesOnlyTheUnusedBitsOfBranches) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 5000; ++trial) {
    std::uint64_t word = random();
    if (word >> 60 == 15) word &= ~(at(15, 56) | ((word >> 50 & 1) != 0 ? 0 : at(31, 45)));
    ASSERT_EQ(encode(decode(word)), word);
    ASSERT_NE(disassemble(decode(word)), "");
  }
}

TEST(Encoding, SmallImmediatesAreSmallIntegersAndPowersOfTwo) {
  for (int n = -16; n < 16; ++n) EXPECT_EQ(small_immediate(n), n & 31);
  for (int e = -8; e < 8; ++e) {
    EXPECT_EQ(small_immediate(std::bit_cast<std::uint32_t>(std::ldexp(1.0F, e))), 32 + (e & 15));
  }
  for (const std::uint32_t bits : {16U, -17U, 0x43800000U, 0x3b000000U, 0xbf800000U, 0x3fc00000U}) {
    EXPECT_EQ(small_immediate(bits), std::nullopt) << bits;
  }
  EXPECT_EQ(small_immediate_bits(50), -14U);
}

TEST(Disassembly, SpellsEachKindOfInstruction) {
  for (const char* text :
       {"nop", "nop; thrend", "add.ifz.setf ra1, r0, -4; fmul rb2, r2, ra3",
        "fsub rb7, ra31.16b, 0.125", "fmax r0, r4.8c, 128.0; v8muld r1.8af, r1, r5",
        "shr ra2.8bs, elem_num, qpu_num", "clz.ifnc r3, rb9", "nop; mul24.setf r5rep, r0, r1 >> 15",
        "nop; mov r2, r3 >> r5", "mov t1s, unif; ldtmu0", "mov vw_addr, vpm",
        "nop; read vr_wait; read mutex", "ldi.ifn ra4, 0xdeadbeef; ldi rb4, 0xdeadbeef", "sacq 3",
        "srel 15", "mov rsqrt, r0", "mov unif_addr, r1", "bra.anynn ra6 + 0x10"}) {
    EXPECT_EQ(disassemble(decode(assemble(text).code[0])), text);
  }
  EXPECT_EQ(disassemble(decode(assemble("top: nop\nbrr.allz rb2, @top").code[1]), 11),
            "brr.allz rb2, @10");
  EXPECT_EQ(disassemble({.signal = Signal::LoadImmediate,
                         .add = {.condition = Condition::Always, .write = 3},
                         .immediate = 0x000c000a,
                         .load_mode = LoadMode::SignedLanes}),
            "ldi ra3, [0,1,-2,-1,0,0,0,0,0,0,0,0,0,0,0,0]");
}

TEST(Disassembly, ListsUniformsWordsAndSourceLines) {
  Binary binary = assemble("nop\nmov r0, unif");
  binary.uniforms = {{Uniform::Kind::Address, 2}, {Uniform::Kind::FirstVpmRow}};
  EXPECT_THAT(listing(binary), HasSubstr("# uniforms: address[2] first_vpm_row\n"));
  EXPECT_THAT(listing(binary),
              testing::ContainsRegex("1  1002082715827d80  mov r0, unif +# test.s:2:1\n"));
}

}  // namespace
}  // namespace lanefuse::test
