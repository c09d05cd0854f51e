// Each report, with a program that earns it and its nearest twin that does not.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "devices/vc4/sim/bench.hpp"
#include "harness/errors.hpp"
#include "harness/qpu_assembler.hpp"

namespace lanefuse::test {
namespace {

using fmt::format;
using testing::HasSubstr;
using Use = vc4::Region::Use;

/// A program has the address of 'a' in r1 and in all its uniforms, and 0 in r0. 'a' has 32 words.
class Reports : public testing::Test {
 protected:
  [[nodiscard]] std::string report(const std::string& text) const {
    Bench bench({.instruction_limit = 10'000});
    const std::uint32_t a = bench.buffer(Words(32), use_);
    bench.regions[0].bytes = bytes_;
    return bench.report("mov r1, unif\nldi r0, 0\n" + text, Words(8, a), qpus_);
  }

  /// `text` has "{}" where the two programs differ.
  void expect(const std::string& text, const std::string& wrong, const std::string& right,
              const std::string& message) const {
    SCOPED_TRACE(text + "\nwith " + wrong);
    EXPECT_THAT(report(format(fmt::runtime(text), wrong)), HasSubstr(message));
    EXPECT_EQ(report(format(fmt::runtime(text), right)), "");
  }

  Use use_ = Use::Buffer;
  std::uint32_t bytes_ = 128;
  int qpus_ = 1;
};

TEST_F(Reports, NameTheLineTheQpuAndTheInstruction) {
  EXPECT_EQ(
      report("mov ra3, r0\nfadd r2, ra3, 1.0"),
      "test.s:4:1: error: kernel 'test', QPU 0: scheduling: ra3 is read right after it is written\n"
      "  instruction 3: fadd r2, ra3, 1.0");
}

TEST_F(Reports, InstructionsThatComeTooSoon) {
  expect("mov rb2, r0\n{}mov r2, rb2", "", "nop\n", "rb2 is read right after");
  expect("mov rb2, r0\nbrr @on\nnop\nnop\n{}\nnop\non: mov r2, rb2", "mov rb2, r0", "mov rb3, r0",
         "rb2 is read right after");
  for (const std::string use : {"mov r2, r4", "mov exp2, r0", "ldtmu0"}) {
    expect(std::string(use == "ldtmu0" ? "mov t0s, r1\n" : "") + "mov recip, r0\nnop\n{}" + use, "",
           "nop\n", "within two instructions of an SFU write");
  }
  expect("mov r2, r0\nnop; mov r3, {} >> 1", "r2", "r1", "a rotation comes right after");
  expect("mov r5rep, r0\nnop; mov r3, r1 >> {}", "r5", "1", "a rotation by r5");
  expect("mov unif_addr, r1\nnop\n{}read unif", "", "nop\n", "new uniforms address");
  expect("mov tmu_noswap, 1\nnop\n{}mov t0s, r1\nldtmu0", "", "nop\n", "tmu_noswap");
  expect("mov.setf -, r1\nbrr.allz @end\nnop\n{}brr.allz @end\nnop\nnop\nnop", "", "nop\n",
         "within two instructions of another");
}

TEST_F(Reports, WhatOneInstructionCannotDo) {
  const std::string flags = "mov.setf r2, elem_num\n";
  expect(flags + "mov.ifz r2, r0; mov.{} r2, r1", "ifn", "ifnz", "both ALUs write to one register");
  expect(flags + "mov{} t0s, r1\nldtmu0", ".ifz", "", "conditional");
  expect(flags + writes() + "mov{} vpm, r1", ".ifz", "", "conditional");
  expect("mov t0s, r1{}mov recip, r0\nnop\nnop\nldtmu0", "; ", "\n", "only one TMU, SFU");
  expect("mov t0s, r1\nmov t0s, r1{}ldtmu0\nldtmu0", "; ", "\n", "only one TMU, SFU");
  expect("srel 1{}ldi recip, 1\nsacq 1", "; ", "\n", "only one TMU, SFU");
  expect(writes() + "mov vpm, r0{}read vr_wait", "; ", "\n", "a VPM access is unreliable");
  expect("mov t0s, r1" + writes() + "mov vpm, r0{}ldtmu0", "; ", "\n",
         "a VPM access is unreliable");
  expect("mov {}.16a, r0", "r2", "ra2", "packing needs a write to file A");
  expect("fmul r2.{}, r0, r0", "16af", "8af", "packing of the mul result is reserved");
  expect("not r2, r0, {}", "r1", "r0", "the same operand twice");
  expect("mov r2, {}", "-", "elem_num", "a file that reads nothing");
  expect("{}", "nop r2", "nop", "the result of a nop");
  expect("{}", "thrsw", "nop", "not for user programs");
  expect("mov {}, r1\nldtmu0", "t0t", "t0s", "not for user programs");
}

TEST(Ends, HaveRulesOfTheirOwn) {
  const auto run = [](const std::string& text) {
    Bench().run(assemble("ldi ra14, 1\n" + text), {0});
  };
  const auto expect = [&](const std::string& text, const std::string& message) {
    expect_error<KernelFault>([&] { run(text); }, {message});
  };
  EXPECT_NO_THROW(run("mov r0, 1\nmov r1, r0; thrend\nmov ra1, r0\nmov interrupt, r0"));
  expect("mov r0, 1\nmov ra1, r0; thrend\nnop\nmov interrupt, r0", "the end instruction");
  for (const char* late : {"mov r0, ra14", "read unif", "read vw_wait"}) {
    expect(format("mov interrupt, 1\nthrend\nnop\n{}", late), "a delay slot of the end");
  }
  expect("mov interrupt, 1\nthrend\nnop", "runs past its last instruction");
  expect("mov interrupt, 0\nthrend\nnop\nnop", "without interrupting the host");
}

TEST_F(Reports, WorkThatIsLeftUnfinished) {
  const std::string storing =
      writes() + format("mov vpm, r0\nldi vw_setup, {}\n", StoreSetup{}.word());
  expect("mov t1s, r1\n{}", "", "ldtmu1", "ends with TMU lookups");
  expect(reads({.vectors = 2}) + "read vpm\n{}", "", "read vpm", "set up but not read");
  expect(load() + "mov vr_addr, r1\n{}", "", "read vr_wait", "without waiting for its DMA load");
  expect(storing + "mov vw_addr, r1\n{}", "", "read vw_wait",
         "interrupted while a DMA store is in flight");
  expect(storing + "mov interrupt, {}\nmov vw_addr, r1\nread vw_wait", "1", "0",
         "after the host has been interrupted");
  expect("read mutex\n{}", "", "mov mutex, 0", "ends holding the mutex");
  expect("srel 3\n{}", "", "sacq 3", "leaves semaphore 3 at 1");
}

TEST_F(Reports, UnsetRegisters) {
  for (const std::string name : {"ra7", "rb31", "r3"}) {
    expect("{}\nnop\nadd r2, r0, " + name, "", "ldi " + name + ", 1",
           "unset register: " + name + " is read");
  }
  expect("{}mov r2, r4", "", gather(), "unset register: r4");
  expect("{}nop\nnop; mov r2, r0 >> r5", "", "mov r5rep, r0\n", "unset register: r5");
}

TEST_F(Reports, AddressesOutsideABuffer) {
  const std::string spread = "mul24 r2, elem_num, 8\nadd r2, r2, r1\nadd t0s, r2, {}\nldtmu0";
  expect(spread, "8", "7",
         "out-of-bounds TMU read in lane 15 of 4 bytes at offset 128 of 'a', which has 128 bytes");
  expect(spread, "-1", "0", "in lane 0 of 4 bytes at offset -4 of 'a'");
  expect("mov t0s, {}\nldtmu0", "r0", "r1", "at address 0x0, which is in no buffer of this launch");
  expect("mov unif_addr, {}\nnop\nnop\nread unif", "r0", "r1", "uniform read");
  expect("{}", load({.rows = 3}), load({.rows = 2}),
         "out-of-bounds DMA load of 64 bytes at offset 128");
  expect(load({.rows = 2}) + "{}", store({.rows = 2}, 4), store({.rows = 2}),
         "DMA store of 64 bytes at offset 68");
  expect("{}", "bra 0x100\nnop\nnop\nnop", "brr @on\nnop\nnop\nnop\non: nop",
         "where the program has no instruction");
}

TEST_F(Reports, OnlyTheTmuMayReadTheRestOfALastWord) {
  bytes_ = 5;
  expect("add t0s, r1, {}\nldtmu0", "8", "4", "out-of-bounds");
  expect("{}", load({.length = 2}), load({.length = 5, .width = 4}), "out-of-bounds");
}

TEST_F(Reports, StoresToWhatIsOnlyRead) {
  use_ = Use::ReadOnly;
  expect(load() + "{}", store(), "", "DMA store at offset 0 of 'a', which is read-only");
}

TEST_F(Reports, TmuOverflowAndUnderflow) {
  const std::string four = "mov t0s, r1\nmov t0s, r1\nmov t0s, r1\nmov t0s, r1\n";
  expect(four + "{}\nldtmu0\nldtmu0\nldtmu0\nldtmu0", "mov t0s, r1\nldtmu0", "mov t1s, r1\nldtmu1",
         "TMU overflow");
  expect("mov t0s, r1\nldtmu{}", "1", "0", "TMU underflow");
}

TEST_F(Reports, StaleReads) {
  const std::string store_word = writes() + "mov vpm, r0" + store({.length = 1});
  const std::string message = "stale TMU read in lane 0 at offset 0 of 'a'";
  // The first read is of the same line, or of the next.
  expect("ldi r2, {}\nadd t0s, r1, r2\nldtmu0" + store_word + "mov t0s, r1\nldtmu0", "60", "64",
         message);
  expect("mov t0s, r1\nldtmu0" + store_word + "add t1s, r1, {}\nldtmu1", "0", "4", message);
  expect(store_word + "mov vw_addr, r1\n{}\nmov t0s, r1\nldtmu0\nread vw_wait", "", "read vw_wait",
         "still in flight");
  expect("mov unif_addr, r1\nnop\nnop\n{}" + writes() +
             format("mov vpm, r0\nldi vw_setup, {}\n", StoreSetup{}.word()) +
             "mov vw_addr, r1\nread vw_wait\nread unif",
         "read unif", "", "stale uniform read");
}

TEST_F(Reports, TransfersThatAreStillInFlight) {
  const std::string loading = load() + "mov vr_addr, r1\n{}\nread vr_wait";
  const std::string storing =
      load({.rows = 2}) + store() + "mov vw_addr, r1\n{}\nread vr_wait\nread vw_wait";
  expect(loading, reads() + "read vr_wait\nread vpm", reads({.address = 1}) + "read vpm",
         "row 0 is read while this QPU's DMA load");
  expect(loading, "mov vr_addr, r1", "read vr_wait\nmov vr_addr, r1",
         "before this QPU has waited for its last");
  expect(loading, "mov vr_addr, r1",
         "poll: mov.setf -, vr_busy\nbrr.anynz @poll\nnop\nnop\nnop\nmov vr_addr, r1", "waited");
  expect(storing, writes() + "mov vpm, r0", reads() + "read vpm",
         "row 0 is written while this QPU's DMA store");
  const std::string next =
      format("ldi vr_setup, {}\nadd vr_addr, r1, r2", LoadSetup{.y = 1}.word());
  expect(storing, "ldi r2, 60\n" + next, "ldi r2, 64\n" + next,
         "DMA load at offset 60 of 'a', where this QPU's DMA store");
}

TEST_F(Reports, SetUpsThatAreMissingOrOutOfRange) {
  expect("{}read vpm", "", reads(), "no vector set up");
  expect("{}mov vpm, r0", "", writes(), "before writes are set up");
  expect(reads({.vectors = 2}) + "{}", reads() + "read vpm\nread vpm\nread vpm",
         "read vpm" + reads() + "read vpm\nread vpm", "2 vectors are still to be read");
  expect("{}mov vr_addr, r1\nread vr_wait", "", load(), "before it is set up");
  expect("{}" + load({.rows = 2, .pitch = 0}), "", "ldi vr_setup, 0x90000040",
         "before their spacing is set up");
  expect("ldi vr_setup, {}" + load({.rows = 2, .pitch = 0}), "0x90002040", "0x90000040",
         "8191 is the most");
  expect(load({.rows = 2}) + "{}", store({.rows = 2}, 1 << 17), store({.rows = 2}, 1 << 16),
         "over 16 bits");
  const StoreSetup columns = {.rows = 2, .length = 1, .is_horizontal = false};
  expect(load() + "{}", store(columns, 1 << 16), store(columns), "block mode");
  expect("{}", load({.rows = 2, .y = 63}), load({.rows = 2, .y = 62}), "reaches row 64 of the VPM");
  expect(load() + "add vr_addr, r1, {}\nread vr_wait", "2", "4", "misaligned DMA load at offset 2");
}

TEST_F(Reports, QpusThatClashInTheVpm) {
  qpus_ = 2;
  const auto own = [](const VpmSetup& setup) {
    return format("ldi r2, {}\nadd vw_setup, r2, qpu_num\n", setup.word());
  };
  expect("{}mov vpm, r0", writes(), own({}),
         "VPM clash: word 0 of row 0 is written here and written by QPU 0");
  expect("{}mov vpm, r0", writes({.is_horizontal = false}), own({.is_horizontal = false}),
         "VPM clash");
  expect("{}", writes() + "mov vpm, r0", "read mutex" + writes() + "mov vpm, r0\nmov mutex, 0",
         "VPM clash");
  // QPU 1 reads what QPU 0 wrote.
  const std::string handing = "mov.setf -, qpu_num\nbrr.anynz @reader\nnop\nnop\nnop" + writes() +
                              "{}\nbrr @done\nnop\nnop\nnop\nreader: sacq 0" + reads() +
                              "read vpm\ndone: nop";
  expect(handing, "srel 0\nmov vpm, r0", "mov vpm, r0\nsrel 0", "VPM clash");
  expect(handing, load() + "mov vr_addr, r1\nsrel 0\nread vr_wait", load() + "srel 0", "VPM clash");
}

TEST_F(Reports, Deadlock) {
  expect("{}sacq 2", "", "srel 2\n", "deadlock: it waits for semaphore 2 to rise");
  expect("read mutex\n{}read mutex\nmov mutex, 0", "", "mov mutex, 0\n",
         "waits for the mutex, which QPU 0 holds");
  expect("{}mov mutex, 0", "", "read mutex\n", "does not hold it");
  const auto times = [](const std::string& name) {
    return "ldi r2, {0}\n" + name + ": sub.setf r2, r2, 1\nbrr.anynz @" + name + "\n" + name +
           " 4\nnop\nnop\n";
  };
  expect(times("srel") + times("sacq"), "16", "15", "semaphore 4 to fall");
  qpus_ = 2;
  expect("read mutex\n{}sacq 2\nmov mutex, 0", "", "srel 2\n",
         "test.s:4:1: note: QPU 1 waits for semaphore 2");
}

TEST_F(Reports, EndlessLoops) {
  expect("ldi r2, 1000\nagain: sub.setf r2, r2, {}\nbrr.anynz @again\nnop\nnop\nnop", "0", "1",
         "step limit");
}

/// It leaves r2 undefined in all lanes but the first, and the flags set for that one.
const std::string first_lane = "mov.setf -, elem_num\nmov.ifz r2, r0\n";
const std::string branch = "\nbrr.allnz @on\nnop\nnop\nnop\non: nop";

TEST_F(Reports, UndefinedValuesOnlyWhereTheyMatter) {
  expect(first_lane + "fmul r3, r2, r2" + writes() + "mov vpm, r3{}", store({.length = 2}),
         store({.length = 1}), "an undefined value is stored at offset 4 of 'a'");
  expect(first_lane + "{}\nadd t0s, r1, r2\nldtmu0", "", "mov.ifnz r2, 4",
         "the address of a TMU read in lane 1");
  expect(first_lane + load() + "nop; mov r3, r2 >> 1\nadd vr_addr, r1, {}\nread vr_wait", "r3",
         "r2", "the address of a DMA transfer");
  expect("ldi r2, 0xa00{}\nmov vw_setup, r2", "?", "", "decides a set-up word");
  expect("{}" + store(), "", load(), "an undefined value is stored at offset 0");
  expect("{}" + branch, "", "mov.setf -, r1", "an undefined value decides this branch");
  // A defined lane can settle it.
  expect(first_lane + "add.setf -, r2, {}" + branch, "1", "0", "decides this branch");
}

TEST_F(Reports, UndefinedBitsCanBeMaskedAway) {
  const std::string start = "ldi r2, 0?\n";
  expect(start + "and r2, r2, {}" + save("r2"), "1", "0", "undefined");
  expect(start + "or r2, r2, {}" + save("r2"), "-2", "-1", "undefined");
  expect(start + "mul24 r2, r2, {}" + save("r2"), "1", "0", "undefined");
  expect(start + "xor r2, r2, {}" + save("r2"), "r0", "r2", "undefined");
  expect(start + "shl r2, r2, 8" + writes({.size = 0}) + "{}" + store({.width = 4}),
         "shr vpm, r2, 1", "mov vpm, r2", "undefined");
  expect(start + "or.setf -, r2, {}" + branch, "0", "1", "undefined");
  expect("ldi ra0.16a, 1\n{}" + save("ra0"), "", "ldi ra0.16b, 1", "stored at offset 2");
  // It does not matter whether a write happens if it changes nothing.
  expect(start + "mov.setf -, r2\nldi.ifz r0, {}" + save("r0"), "1", "0", "undefined");
}

TEST_F(Reports, UndefinedValuesAreTracedThroughEveryUnit) {
  const std::string origin = "\ntest.s:3:1: note: it comes from here\n  instruction 2: ldi r2, 0x1";
  expect(
      "ldi r2, 1{}\nmov recip, r2\nnop\nnop\nmov r5rep, r4\nmov ra0.8b, r5\nnop\nsub.setf -, "
      "ra0.8b, 3\nldi.ifc r0, 7" +
          save("r0"),
      "?", "", origin);
  use_ = Use::Scratch;
  expect("ldi r2, 1{}" + save("r2") + load({.y = 5}) + reads({.address = 5}) + "mov.setf -, vpm" +
             branch,
         "?", "", origin);
  expect("ldi r2, 1?" + save("r2") + "{}" + load({.y = 5}) + reads({.address = 5}) +
             "mov.setf -, vpm" + branch,
         "", save("r0"), origin);
}

}  // namespace
}  // namespace lanefuse::test
