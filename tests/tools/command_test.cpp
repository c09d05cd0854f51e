// The subcommands of `lanefuse` other than `run`.

#include <lanefuse/kernel.hpp>
#include <lanefuse/system.hpp>

#include "tools/shell.hpp"

namespace lanefuse::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class Command : public Shell {
 protected:
  Command() { write("k.lfir", text_); }

  std::string text_ =
      Kernel("twice", [](Ptr<int> x) { for_(0, 4, [&](Int i) { x[i] *= 2; }); }).ir_text();
};

TEST_F(Command, HelpHasExamples) {
  for (const std::string name : {"", "run", "compile"}) {
    EXPECT_THAT(succeeds("lanefuse " + name + " --help"), HasSubstr("Examples:"));
  }
  EXPECT_EQ(succeeds("lanefuse --version"), "lanefuse " LANEFUSE_VERSION "\n");
  fails("lanefuse", 2, {"Usage:"});
  fails("lanefuse frobnicate", 2, {"frobnicate", "lanefuse --help"});
  fails("lanefuse cache", 2, {"lanefuse cache --help"});
}

TEST_F(Command, ListsPresentAndAbsentDevices) {
  const std::string listing = succeeds("LANEFUSE_DEVICE=check lanefuse devices");
  EXPECT_THAT(listing, HasSubstr("check (default): "));
  EXPECT_THAT(listing, HasSubstr("  local memory    48 KiB\n"));
  for (const Device& each : devices()) EXPECT_THAT(listing, HasSubstr(each.description()));
  for (const auto& [name, reason] : absent_devices()) {
    EXPECT_THAT(listing, HasSubstr(fmt::format("{}: absent: {}", name, reason)));
  }
  EXPECT_THAT(listing, testing::AllOf(HasSubstr("cuda"), HasSubstr("cpu")));
}

TEST_F(Command, CompilesToIrByDefault) {
  EXPECT_EQ(succeeds("lanefuse compile k.lfir"), text_);
  EXPECT_EQ(succeeds("lanefuse compile k.lfir -o copy.lfir"), "");
  EXPECT_EQ(read("copy.lfir"), text_);
  write("bad.lfir", "lanefuse.ir 1\nfunction \"f\"() {\n  %x: i32 = const 100%\n}\n");
  fails("lanefuse compile bad.lfir -o copy.lfir", 1, {"bad.lfir:3:22: error: "});
  EXPECT_EQ(read("copy.lfir"), text_);
  fails("lanefuse compile k.lfir -o ./k.lfir", 2, {"overwrite the source"});
  write("empty.lfir", "lanefuse.ir 1\n");
  fails("lanefuse compile empty.lfir", 0, {"warning: empty.lfir has no kernel"});
  fails("lanefuse compile empty.lfir --target check --emit asm", 1, {"has no kernel"});
  fails("lanefuse compile k.lfir --emit ptx", 2, {"ir,source,asm,binary"});
  fails("lanefuse compile k.lfir --target check --emit asm", 2, {"no code of its own"});
}

TEST_F(Command, CompilesForTheCpu) {
  const std::string compile = "lanefuse compile k.lfir --target cpu --emit ";
  if (!LANEFUSE_HAS_CPU) return fails(compile + "asm", 1, {"leaves out the cpu device"});
  EXPECT_THAT(succeeds(compile + "source"), HasSubstr("define void @lanefuse_group"));
  EXPECT_THAT(succeeds(compile + "asm"), HasSubstr("lanefuse_group:"));
  EXPECT_THAT(succeeds(compile + "binary"), StartsWith("\177ELF"));
}

TEST_F(Command, CompilesForCudaWithoutAGpu) {
  const std::string compile = "lanefuse compile k.lfir --target cuda --emit ";
  if (!LANEFUSE_HAS_CUDA) return fails(compile + "source", 1, {"leaves out the cuda device"});
  const std::string source = succeeds(compile + "source");
  EXPECT_THAT(source, HasSubstr("__global__"));
  EXPECT_NE(succeeds(compile + "source --disable-pass unroll"), source);
  fails(compile + "source --disable-pass ssa", 2, {"'ssa' is not a pass that can be", "unroll"});

  const Outcome ptx = shell(compile + "asm");
  if (ptx.errors.find("NVRTC, from the CUDA toolkit") != std::string::npos) {
    GTEST_SKIP() << "NVRTC is absent";
  }
  EXPECT_THAT(ptx.out, HasSubstr(".target sm_90"));
  EXPECT_THAT(succeeds(compile + "binary"), StartsWith("\177ELF"));
}

TEST_F(Command, ClearsOnlyItsOwnFilesFromTheCache) {
  const std::string in_cache = "LANEFUSE_CACHE_DIR=cache lanefuse ";
  write("cache/notes.txt", "mine");
  write("cache/" + std::string(32, 'a') + ".kernel", "code");
  EXPECT_THAT(succeeds(in_cache + "cache info"), HasSubstr("folder:  cache\nkernels: 1\n"));
  EXPECT_THAT(succeeds(in_cache + "cache clear"), HasSubstr("Removed 1 kernel"));
  EXPECT_THAT(succeeds(in_cache + "cache info"), HasSubstr("kernels: 0\n"));
  EXPECT_EQ(read("cache/notes.txt"), "mine");
  EXPECT_THAT(succeeds("LANEFUSE_CACHE_DIR=off lanefuse cache clear"), HasSubstr("is off"));
}

}  // namespace
}  // namespace lanefuse::test
