// Options, diagnostics, refusals and limits.

#include "clc/translate.hpp"

#include <fmt/core.h>
#include <lanefuse/program.hpp>

#include "clc/limits.hpp"
#include "harness/errors.hpp"
#include "harness/scratch.hpp"
#include "harness/within_traits.hpp"

namespace lanefuse::test {
namespace {

using testing::HasSubstr;

clc::Translation translated(const std::string& text, std::vector<std::string> options = {}) {
  return clc::translate({text, "k.cl", std::move(options)});
}

void expect_refused(const std::string& text, std::initializer_list<std::string> parts) {
  expect_error<CompileError>([&] { translated(text); }, parts);
}

std::string in_kernel(const std::string& body) {
  return "kernel void k(global int* p, int x) {\n" + body + "\n}";
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

TEST(Translate, FindsIncludesBesideTheSourceAndOnThePath) {
  const ScratchDirectory beside;
  const ScratchDirectory elsewhere;
  write_file(beside.file("near.h"), "#define FIRST a\n");
  write_file(elsewhere.file("far.h"), "\nkernel void SECOND(global int* p) { *p = 1; }\n");
  const clc::Translation made = clc::translate(
      {"#include \"near.h\"\n#include <far.h>\n#ifndef GONE\nkernel void FIRST() {}\n#endif",
       beside.file("k.cl"),
       {"-I", elsewhere.path(), "-DSECOND=b", "-D", "GONE", "-UGONE"}});
  ASSERT_EQ(made.kernels.size(), 2);
  EXPECT_EQ(made.kernels[0].name + made.kernels[1].name, "ba");
  EXPECT_EQ(made.kernels[0].body.body[0].location.file, elsewhere.file("far.h"));
  EXPECT_EQ(made.kernels[0].body.body[0].location.line, 2);
}

TEST(Translate, DescribesItselfInMacros) {
  const char* source = R"(
    #if __OPENCL_VERSION__ == 120 && __OPENCL_C_VERSION__ == 120 && __ENDIAN_LITTLE__ && cl_khr_fp64 && \
        !defined(__IMAGE_SUPPORT__) && !defined(cl_khr_3d_image_writes) && !defined(__FAST_RELAXED_MATH__)
    kernel void k() {}
    #endif)";
  EXPECT_EQ(translated(source).kernels.size(), 1);
  EXPECT_FALSE(translated(source).fast_math);
  EXPECT_TRUE(translated(source, {"-cl-fast-relaxed-math"}).kernels.empty());
  EXPECT_TRUE(translated(source, {"-cl-fast-relaxed-math"}).fast_math);
}

TEST(Translate, KeepsToTheAddressWidth) {
  const ir::Function kernel =
      clc::translate({"kernel void k(global char* p) { int a[sizeof(size_t) == 4 ? 1 : -1];"
                      "p[get_global_id(0)] = (size_t)p + (p - p); }",
                      "k.cl",
                      {},
                      32})
          .kernels[0];
  EXPECT_EQ(kernel.address_bits, 32);
}

TEST(Translate, RefusesOptionsThatAreNotOpenCls) {
  for (const char* option : {"-load", "-cl-std=CL2.0", "-D", "other.cl"}) {
    expect_error<InvalidArgument>([&] { translated("", {option}); }, {option});
  }
}

TEST(Translate, FlushesDenormalsOnlyWhileItsKernelRuns) {
  const char* source = "kernel void k(global float* p) { *p *= 0.5f; }";
  for (const Device& device : devices()) {
    if (device.name().starts_with("cuda") || !has_ieee_floats(device)) continue;
    for (const bool flushes : {true, false}) {
      const Buffer<float> number(device, {0x1p-126F});
      const Program program =
          Program::from_opencl(source, {.options = flushes ? "-cl-denorms-are-zero" : ""});
      Program::from_ir(program.ir_text()).kernel("k").launch(device, {.global = {1}}, number);
      EXPECT_EQ(std::bit_cast<int>(number.to_vector()[0]), flushes ? 0 : 1 << 22) << device;
    }
  }
}

TEST(Diagnostics, AreClangsOwnAndWhole) {
  expect_refused(in_kernel("  *p = x %s %n {} 100%;\n  y = 2;"),
                 {"k.cl:2:11: error: use of undeclared identifier 's'", "*p = x %s %n {} 100%;",
                  "^", "k.cl:3:3: error: use of undeclared identifier 'y'"});
}

TEST(Diagnostics, WarningsFollowTheirOptions) {
  const std::string source = in_kernel("if (x = 1) *p = 1;");
  EXPECT_THAT(translated(source).warnings,
              HasSubstr("k.cl:2:7: warning: using the result of an assignment"));
  EXPECT_EQ(translated(source, {"-w"}).warnings, "");
  expect_error<CompileError>([&] { translated(source, {"-Werror"}); }, {"k.cl:2:7: error:"});
}

TEST(Refusals, NameImages) {
  expect_refused("kernel void k(global int* p,\n read_only image2d_t picture) {}",
                 {"k.cl:2:", "images", "image2d_t"});
  expect_refused(in_kernel("sampler_t s = CLK_FILTER_NEAREST;"), {"k.cl:2:", "sampler_t"});
}

TEST(Refusals, NameRecursion) {
  expect_refused("int f(int n) {\n return n ? f(n - 1) : 0; }\n" + in_kernel("*p = f(x);"),
                 {"k.cl:2:13: error: recursion", "'f' calls itself"});
  expect_refused("int g(int);\nint f(int n) { return g(n); }\nint g(int n) { return f(n); }\n" +
                     in_kernel("*p = f(x);"),
                 {"k.cl:3:", "'f' calls itself through 'g'"});
}

TEST(Refusals, NameIrreducibleJumps) {
  expect_refused(in_kernel("if (x)\n goto inside;\nwhile (*p) {\n ++x;\n inside: --*p; }"),
                 {"k.cl:3:2: error: irreducible", "goto"});
  expect_refused(in_kernel("if (x) goto b;\na: ++x;\nb: --*p;\nif (*p) goto a;"),
                 {"k.cl:2:8: error: irreducible"});
  expect_refused(
      in_kernel("\nswitch (x & 1) {\ncase 0: do { ++*p;\ncase 1: ++*p; } while (--x); }"),
      {"k.cl:3:1: error: irreducible", "switch"});
}

TEST(Refusals, NameWhatIsMissing) {
  expect_refused("int f(int);\n" + in_kernel("*p = f(x);"),
                 {"k.cl:3:6:", "'f' is neither defined"});
  expect_refused("extern constant int n;\n" + in_kernel("*p = n;"),
                 {"k.cl:3:6:", "'n' is declared, but never given a value"});
  expect_refused(in_kernel("__asm__(\"nop\");"), {"k.cl:2:1:", "not part of OpenCL C"});
}

TEST(Refusals, NameAWrongPrintf) {
  expect_refused(in_kernel(R"(printf("%d %d", x);)"), {"k.cl:2:1:", "no argument for '%d'"});
  expect_refused(in_kernel(R"(printf("%5.2f", x);)"), {"'%5.2f' does not suit its argument"});
  expect_refused(in_kernel(R"(printf("%n", p);)"), {"no conversion '%n'"});
  expect_refused(in_kernel(R"(printf("100%");)"), {"no conversion '%'"});
  expect_refused(in_kernel(R"(printf("%s", p);)"), {"takes a string literal"});
}

TEST(Limits, BoundTheSource) {
  expect_refused(std::string(clc::max_source_bytes + 1, ' '), {"the limit is 16 MiB"});
  expect_refused(in_kernel("int a[1 << 28];"), {"k.cl:2:5:", "'a' takes 1073741824 bytes"});
  expect_refused(in_kernel("*p = " + repeated("x + ", 40'000) + "x;"),
                 {"k.cl:2:", "one statement has more than"});
  EXPECT_EQ(
      translated("constant char a[] = {" + repeated("1, ", 40'000) + "};" + in_kernel("*p = a[x];"))
          .kernels.size(),
      1);
}

TEST(Limits, BoundNesting) {
  expect_refused(in_kernel("*p = " + repeated("(", 300) + "x" + repeated(")", 300) + ";"),
                 {"nesting level exceeded"});
  expect_refused(in_kernel("*p = " + repeated("~", 30'000) + "x;"),
                 {"k.cl:2:", "nest more than 4000 deep"});
  expect_refused(in_kernel("*p = " + repeated("x + ", 5'000) + "x;"),
                 {"k.cl:2:", "nest more than 4000 deep"});
  expect_refused(in_kernel(repeated("if (x) ; else ", 200'000) + ";"),
                 {"k.cl:2:", "nest more than 4000 deep"});
  expect_refused(in_kernel(repeated("if (x) ", 201) + "*p = 1;"),
                 {"k.cl:2:", "nest more than 200 deep"});
  EXPECT_EQ(
      translated(in_kernel(repeated("if (x) ", 200) + "*p = " + repeated("x + ", 3'000) + "x;"))
          .kernels.size(),
      1);
}

TEST(Limits, BoundWhatMultiplies) {
  expect_refused(
      "#define D(a) a; a\n" + in_kernel(repeated("D(", 40) + "x" + repeated(")", 40) + ";"),
      {"more than 4000000 tokens"});
  std::string structs = "struct s0 { char a, b; };";
  for (int k = 1; k < 20; ++k)
    structs += fmt::format("struct s{} {{ struct s{} a, b; }};", k, k - 1);
  expect_refused(structs + in_kernel("struct s19 a, b = a;"), {"more than 1000000 operations"});
  std::string calls = "void f0() {}\n";
  for (int k = 1; k < 40; ++k)
    calls += fmt::format("void f{0}() {{ f{1}(); f{1}(); }}\n", k, k - 1);
  expect_refused(calls + in_kernel("f39();"), {"kernel 'k' has more than 1000000 operations"});
}

}  // namespace
}  // namespace lanefuse::test
