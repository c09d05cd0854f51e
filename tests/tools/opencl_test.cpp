// The command and the piglit runner on OpenCL C.

#include "tools/shell.hpp"

namespace lanefuse::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class WithClang : public Shell {
 protected:
  void SetUp() override {
    if (!LANEFUSE_HAS_CLANG) GTEST_SKIP() << "this build has no Clang";
  }
};

using OpenClCommand = WithClang;

TEST_F(OpenClCommand, TakesMacrosAndIncludesAndLeavesIrThatNeedsNeither) {
  write("my headers/base.h", "#define BASE 100\n");
  write("k.cl", R"(#include "base.h"
    kernel void other() {}
    kernel void k(global int3* out, int3 v) { *out = v + BASE + F(2, 3) + (int)sizeof(TEXT); })");
  const std::string options = R"( -I 'my headers' -D 'F(a, b)=(a * b)' -DTEXT='"a\\ b"')";
  const std::string arguments = " --global 1 out:r.csv:int32:4 -1,0,1";
  succeeds("lanefuse run k.cl --kernel k" + options + arguments);
  EXPECT_THAT(read("r.csv"), testing::StartsWith("110\n111\n112\n"));
  fails("lanefuse run k.cl" + options + arguments, 2, {"choose one with --kernel: other, k"});

  succeeds("lanefuse compile k.cl --kernel k -o k.lfir" + options + " && rm -r k.cl my* r.csv");
  succeeds("lanefuse run k.lfir" + arguments);
  EXPECT_THAT(read("r.csv"), testing::StartsWith("110\n111\n112\n"));
}

TEST_F(OpenClCommand, ShowsClangsDiagnosticsWhole) {
  write("bad.cl", "kernel void k(global int* x) {\n  x[0] = 7 %s %n {} %d;\n}\n");
  fails("lanefuse compile bad.cl", 1, {"bad.cl:2:13: error: ", "  x[0] = 7 %s %n {} %d;\n", "^"});
  write("odd.cl", "#warning 100% {odd}\nkernel void k() {}\n");
  fails("lanefuse run odd.cl --global 1", 0, {"odd.cl:1:2: warning: 100% {odd}"});
  fails("lanefuse compile odd.cl --options -cl-nonsense", 2, {"-cl-nonsense"});
}

TEST_F(OpenClCommand, CheckNamesTheFaultyLine) {
  write("k.cl", "kernel void k(global int* x) {\n  x[get_global_id(0)] = 1;\n}\n");
  const Outcome outcome = shell("lanefuse run k.cl --device check --global 3 out:r.npy:int32:2");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.errors, ContainsRegex("^k.cl:2:[0-9]+: error: .*'x'"));
}

class PiglitRunner : public WithClang {
 protected:
  /// Gives the outcome of each subtest, in order.
  std::string outcomes(const std::string& cases, const std::string& options = "--device check") {
    write("generated_tests/cl/none.txt", "");
    write("tests/cl/program/execute/t.cl", "/*!\n[config]\nkernel_name: copy\n" + cases + R"(!*/
      kernel void copy(global float* out, global float* in) { *out = *in; }
      kernel void idle(global float* out) {}
      kernel void spin(global volatile float* out) { while (*out != 1) {} }
      kernel void three(global int3* out, int3 v, local int* l) { l[1] = 1; out[1] = v + l[1]; })");
    last_ = shell("piglit_runner . --save verdicts " + options);
    return succeeds("cut -f 1 verdicts | tr '\\n' ' '");
  }

  static std::string copying(const std::string& from, const std::string& expected) {
    return fmt::format("[test]\narg_in: 1 buffer float[1] {}\narg_out: 0 buffer float[1] {}\n",
                       from, expected);
  }

  Outcome last_ = {};
};

TEST_F(PiglitRunner, CountsUlpsAndTellsNanFromNumbers) {
  EXPECT_EQ(outcomes(copying("0x1.000004p0", "1 tolerance 2 ulp") +
                     copying("0x1.000006p0", "1 tolerance 2 ulp") +
                     copying("1.25", "1 tolerance 0.5") + copying("nan", "-nan") +
                     copying("1", "nan") + copying("-inf", "inf tolerance 9 ulp") +
                     copying("1", "2") + "expect_test_fail: true\n"),
            "pass fail pass pass fail fail pass ");
  EXPECT_EQ(last_.status, 1);
  EXPECT_THAT(last_.out, ContainsRegex("execute +4 +3 +0 +0"));
}

TEST_F(PiglitRunner, ReadsVectorsRepeatsAndLocalMemory) {
  EXPECT_EQ(outcomes("[test]\nkernel_name: three # a comment\narg_in: 0 buffer int3[2] repeat 9\n"
                     "arg_out: 0 buffer int3[2] 9 9 9 \\\n 2 -1 0x11\narg_in: 1 int3 1 -2 16\n"
                     "arg_in: 2 buffer int[2] NULL\n"),
            "pass ");
  EXPECT_EQ(last_.status, 0);
  EXPECT_EQ(outcomes("[test]\nkernel_name: idle\narg_out: 0 buffer float[1] 0\n"), "fail ");
  EXPECT_EQ(outcomes("require_device_extensions: cl_none\n" + copying("1", "1")), "skip ");
  EXPECT_EQ(outcomes("expect_build_fail: true\n"), "fail ");
}

TEST_F(PiglitRunner, ExcusesWhatTheReferenceFailsToo) {
  write("reference", "fail\ttests/cl/program/execute/t.cl\t0\t\t\n");
  EXPECT_EQ(outcomes(copying("1", "2"), "--device check --against reference"), "fail ");
  EXPECT_EQ(last_.status, 0);
}

TEST_F(PiglitRunner, GoesOnAfterACrashOrAnEndlessLoop) {
  if (!LANEFUSE_HAS_CPU) GTEST_SKIP() << "this build has no cpu device";
  EXPECT_EQ(outcomes(copying("NULL", "1") + copying("1", "1"), "--device cpu"), "fail pass ");
  EXPECT_EQ(outcomes("[test]\nkernel_name: spin\narg_out: 0 buffer float[1] 0\n",
                     "--device cpu --timeout 1"),
            "fail ");
  EXPECT_THAT(last_.out, HasSubstr("it ran for over 1 s"));
}

}  // namespace
}  // namespace lanefuse::test
