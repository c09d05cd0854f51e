// Programs are given as IR text here, so that builds without Clang run these tests too.

#include <filesystem>

#include <fmt/core.h>
#include <lanefuse/program.hpp>
#include <lanefuse/system.hpp>

#include "api/option_words.hpp"
#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/scratch.hpp"

namespace lanefuse::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view two_kernels = R"(lanefuse.ir 1
function "fill"(%out: ptr.global buffer name="out" pointee=i32, %value: i32 scalar name="value") {
  %i: i32 = global_id
  %at: ptr.global = ptr_add %out, %i scale=4
  store %at, %value align=4
  return
}
function "group_sizes"(%out: ptr.global buffer pointee=i32) {
  %x: i32 = local_size
  %y: i32 = local_size dim=1
  %both: i32x2 = pack %x, %y
  %i: i32 = global_id
  %j: i32 = global_id dim=1
  %zero: i32 = const 0
  %sum: i32 = add %i, %j
  %first: bool = eq %sum, %zero
  if ^first %first {
    store %out, %both align=4
    exit ^first
  } else { exit ^first }
  return
}
)";

std::string one_function(const std::string& rest) {
  return "lanefuse.ir 1\nfunction \"f\"" + rest + "\n";
}

using Programs = OnEachDevice;
LANEFUSE_ON_EACH_DEVICE(Programs);

TEST_P(Programs, KernelOutlivesItsProgramAndCompilesOnce) {
  const ProgramKernel fill = Program::from_ir(two_kernels).kernel("fill");
  fill.prepare(device());
  const std::int64_t compilations = stats(device()).compilations;
  const Buffer<int> out(device(), 5);
  fill.launch(device(), {.global = {3}, .offset = {1}}, out, 7);
  EXPECT_THAT(out.to_vector(), ElementsAre(0, 7, 7, 7, 0));
  fill.launch(device(), {.global = {5}}, std::vector<KernelArgument>{out, -1});
  EXPECT_THAT(out.to_vector(), Each(-1));
  EXPECT_EQ(stats(device()).compilations, compilations);
}

TEST_P(Programs, DefaultGroupDividesTheLaunch) {
  const ProgramKernel kernel = Program::from_ir(two_kernels).kernel("group_sizes");
  const Buffer<int> out(device(), 2);
  for (const auto& [width, height] : {std::pair{800, 3}, {1009, 1}, {6, 35}, {1, 1}, {96, 14}}) {
    kernel.launch(device(), {.global = {width, height}}, out);
    const std::vector<int> group = out.to_vector();
    EXPECT_EQ(width % group[0], 0) << width;
    EXPECT_EQ(height % group[1], 0) << height;
    if (width == 800) {
      EXPECT_EQ(group[0] % traits(device()).subgroup_size, 0);
    }
  }
}

TEST_P(Programs, RunsTheTextOfACppKernel) {
  const Kernel total("total", [](Int count, Ptr<Ptr<const Vec<float, 3>>> inputs, Ptr<float> out) {
    for_(0, count, [&](Int k) { out[0] += Val<Vec<float, 3>>(inputs[k][1])[2]; });
  });
  const Buffer<Vec<float, 3>> a(device(), {{1, 2, 3}, {4, 5, 6}});
  const Buffer<Vec<float, 3>> b(device(), {{0, 0, 0}, {0, 0, 10}});
  const Buffer<float> out(device(), 1);
  Program::from_ir(total.ir_text())
      .kernel("total")
      .launch(device(), {.global = 1}, 2, std::vector{a, b}, out);
  EXPECT_THAT(out.to_vector(), ElementsAre(16));
}

TEST_P(Programs, OtherAddressWidthRunsOrIsRefused) {
  const Program narrow = Program::from_ir(
      one_function("(%out: ptr.global buffer pointee=i32) address_bits=32 {\n"
                   "%seven: i32 = const 7\n store %out, %seven align=4\n return }"));
  const Buffer<int> out(device(), 1);
  const auto launch = [&] { narrow.kernel("f").launch(device(), {.global = 1}, out); };
  if (GetParam() == "cpu" || GetParam() == "cuda") {
    return expect_error<CompileError>(launch, {"'f'", "32-bit"});
  }
  launch();
  EXPECT_THAT(out.to_vector(), ElementsAre(7));
}

TEST(Program, ListsItsKernels) {
  const Program program = Program::from_ir(two_kernels, {.name = "two.lfir"});
  EXPECT_THAT(program.kernel_names(), ElementsAre("fill", "group_sizes"));
  EXPECT_EQ(program.kernel("group_sizes").parameters().at(0).name, "arg0");
  expect_error<InvalidArgument>([&] { (void)program.kernel("fil"); },
                                {"two.lfir has no kernel 'fil'", "fill, group_sizes"});
}

TEST(Program, TextSurvivesARoundTripWithFastMath) {
  const std::string plain = Program::from_ir(two_kernels).ir_text();
  EXPECT_EQ(Program::from_ir(plain).ir_text(), plain);
  EXPECT_THAT(plain, testing::StartsWith("lanefuse.ir 1\n"));

  const Kernel fast("fast", [](Ptr<float> x) { x[0] = exp(x[0]); }, {.fast_math = true});
  EXPECT_THAT(fast.ir_text(), testing::StartsWith("lanefuse.ir 1 fast_math\n"));
  const Program program = Program::from_ir(fast.ir_text());
  EXPECT_EQ(program.ir_text(), fast.ir_text());
  EXPECT_EQ(program.kernel("fast").ir_text(), fast.ir_text());
}

TEST(Program, ReadsAnyKindOfLineEnd) {
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    const std::string text =
        fmt::format("lanefuse.ir 1{0}; note{0}function \"f\"() {{ return }}", end);
    EXPECT_THAT(Program::from_ir(text).kernel_names(), ElementsAre("f"));
  }
}

TEST(Program, RefusesFunctionsThatAreNotKernels) {
  const auto refused = [](const std::string& text, const std::string& reason) {
    expect_error<CompileError>([&] { Program::from_ir(text); }, {"'f'", reason});
  };
  refused(one_function("(%x: i32 scalar) results=[i32] { return %x }"), "not a kernel");
  refused(one_function("() per_group { return }"), "already vectorised");
  refused(one_function("() { return }\nfunction \"f\"() { return }"), "defined twice");
}

TEST(Program, HoldsAKernelToItsPromiseOfWholeGroups) {
  const ProgramKernel kernel =
      Program::from_ir(one_function("() whole_groups { return }")).kernel("f");
  const Device check = device("check");
  kernel.launch(check, {.global = 77});
  expect_error<InvalidArgument>([&] { kernel.launch(check, {.global = 7, .local = 4}); },
                                {"whole_groups"});
  expect_error<InvalidArgument>([&] { kernel.launch(check, {.global = 8, .offset = 4}); },
                                {"whole_groups"});
}

TEST(Program, WarnsThatOptionsDoNothingToIrText) {
  EXPECT_EQ(Program::from_ir(two_kernels).warnings(), "");
  EXPECT_THAT(Program::from_ir(two_kernels, {.options = "-DN=4"}).warnings(),
              HasSubstr("warning: build options have no effect"));
}

TEST(Program, CutsOptionsIntoWords) {
  EXPECT_THAT(api::option_words("  -DN=4\t-I \"my folder\"\n-I/a\\ b -DC='x' -DS=\\\"s\\\" \"\""),
              ElementsAre("-DN=4", "-I", "my folder", "-I/a b", "-DC='x'", "-DS=\"s\"", ""));
  EXPECT_THAT(api::option_words("-DF=\"f(a, b)\" -DE='\\n'"),
              ElementsAre("-DF=f(a, b)", "-DE='\\n'"));
  expect_error<InvalidArgument>([] { api::option_words("-I \"open"); }, {"never closed"});
}

TEST(Program, LoadsByNameOrByContentsAndNamesTheFile) {
  const ScratchDirectory folder;
  write_file(folder.file("k.lfir"), "\xef\xbb\xbf" + std::string(two_kernels));
  write_file(folder.file("k.txt"), two_kernels);
  write_file(folder.file("bad.lfir"), one_function("() {\n  retrun\n}"));
  EXPECT_EQ(Program::load(folder.file("k.lfir")).ir_text(),
            Program::load(folder.file("k.txt")).ir_text());
  expect_error<CompileError>([&] { Program::load(folder.file("bad.lfir")); },
                             {"bad.lfir:3:3: error: 'retrun'"});
  expect_error<IoError>([&] { Program::load(folder.file("none.cl")); }, {"none.cl", "No such"});
}

TEST(Program, RefusesTextPastItsLimits) {
  const ScratchDirectory folder;
  for (const auto& [name, limit] : {std::pair{"huge.lfir", "64 MiB"}, {"huge.cl", "16 MiB"}}) {
    // Sparse, and far more than could be read into memory.
    const std::string path = folder.file(name);
    write_file(path, "");
    std::filesystem::resize_file(path, std::uintmax_t{1} << 40);
    expect_error<IoError>([&] { Program::load(path); }, {name, limit});
  }
  expect_error<CompileError>([] { Program::from_ir(std::string((64 << 20) + 1, ' ')); },
                             {"64 MiB"});

  std::string nested = "() {\n";
  for (int depth = 0; depth < 100'000; ++depth)
    nested += "block ^b" + std::to_string(depth) + " {\n";
  expect_error<CompileError>([&] { Program::from_ir(one_function(nested)); },
                             {":203:", "200 deep"});
}

}  // namespace
}  // namespace lanefuse::test
