// What the cuda device makes of a kernel. These need NVRTC, but no GPU.

#include "devices/cuda/compiler.hpp"

#include <optional>

#include <lanefuse/error.hpp>

#include "harness/errors.hpp"
#include "harness/launch.hpp"

namespace lanefuse::test {
namespace {

using ir::Op;
using lang::Expr;
using testing::HasSubstr;
using testing::Not;

class CudaCompiler : public testing::Test {
 protected:
  void SetUp() override {
    try {
      nvrtc.emplace();
    } catch (const DeviceUnavailable& error) {
      GTEST_SKIP() << error.what();
    }
  }

  /// NVRTC knows no architecture 99, so it stops at PTX for the nearest one, 90.
  std::string ptx_of(const ir::Function& kernel, const backend::CompileOptions& options = {}) {
    cuda::Hardware unknown = cuda::h100;
    unknown.architecture = 99;
    return to_binary(kernel, unknown, *nvrtc, options).contents;
  }

  std::optional<cuda::Nvrtc> nvrtc;
};

/// Stores `change` of each item's value of `type`, aligned to 16 bytes, as a template would.
ir::Function element_wise(ir::Type type, FunctionRef<Expr(Expr)> change) {
  ir::Function kernel = record_kernel([&] {
    const Expr at = lang::query(Op::GlobalId, int64) * type.bytes(64);
    const int align = std::min(type.bytes(64), 16);
    const Expr value = load(type, advance(buffer_parameter("in"), at, uint8), align);
    store(advance(buffer_parameter("out"), at, uint8), change(value), align);
  });
  kernel.parameters[0].read_only = true;
  for (ir::Parameter& parameter : kernel.parameters) parameter.no_alias = true;
  kernel.whole_groups = true;
  kernel.group_size = {256, 1, 1};
  return kernel;
}

int occurrences(std::string_view text, std::string_view word) {
  int count = 0;
  for (auto at = text.find(word); at != text.npos; at = text.find(word, at + 1)) ++count;
  return count;
}

TEST_F(CudaCompiler, GivesACubinForAKnownArchitectureAndPtxOtherwise) {
  const ir::Function kernel = element_wise(float32, [](Expr x) { return -x; });
  EXPECT_TRUE(to_binary(kernel, cuda::h100, *nvrtc).contents.starts_with("\177ELF"));
  EXPECT_THAT(ptx_of(kernel), HasSubstr(".target sm_90"));
  EXPECT_THAT(ptx_of(kernel), HasSubstr(".maxntid 256"));
}

TEST_F(CudaCompiler, AlignedVectorsMoveSixteenBytesAtATime) {
  for (const ir::Type type :
       {ir::Type(bool_, 16), {uint8, 16}, {float16, 8}, {float32, 8}, {int64, 2}}) {
    const std::string ptx =
        ptx_of(element_wise(type, [&](Expr x) { return type.is_bool() ? !x : x * x; }));
    const int accesses = type.bytes(64) / 16;
    EXPECT_EQ(occurrences(ptx, "ld.global"), accesses) << ptx;
    EXPECT_EQ(occurrences(ptx, "ld.global.nc"), accesses) << ptx;
    EXPECT_EQ(occurrences(ptx, "st.global"), accesses) << ptx;
  }
}

TEST_F(CudaCompiler, ContractsOnlyUnderFastMath) {
  const ir::Function kernel = element_wise(float32, [](Expr x) { return x * x + 1; });
  EXPECT_THAT(ptx_of(kernel), HasSubstr("mul.rn.f32"));
  EXPECT_THAT(ptx_of(kernel, {.fast_math = true}), HasSubstr("fma."));
}

TEST_F(CudaCompiler, WholeSubgroupsReduceWithoutLookingForMissingLanes) {
  ir::Function kernel =
      element_wise(float32, [](Expr x) { return subgroup_reduce(ir::Combine::Max, x); });
  const std::string ptx = ptx_of(kernel);
  EXPECT_EQ(occurrences(ptx, "shfl.sync.bfly"), 5);
  EXPECT_EQ(occurrences(ptx, "max.NaN.f32"), 5);
  EXPECT_THAT(ptx, Not(HasSubstr("vote")));
  kernel.whole_groups = false;
  EXPECT_THAT(ptx_of(kernel), HasSubstr("vote"));
}

TEST_F(CudaCompiler, AvoidsWhatOlderArchitecturesLack) {
  cuda::Hardware turing = cuda::h100;
  turing.architecture = 75;
  const ir::Function kernel = element_wise(float32, [](Expr x) {
    return min(x, cast(float32, subgroup_reduce(ir::Combine::Add, cast(int32, x))));
  });
  EXPECT_TRUE(to_binary(kernel, turing, *nvrtc).contents.starts_with("\177ELF"));
}

TEST_F(CudaCompiler, PairsAreAtomicFromHopperOn) {
  if (!nvrtc->has_128_bit_atomics(90))
    GTEST_SKIP() << "NVRTC " << nvrtc->version() << " is too old";
  const ir::Function kernel = record_kernel([] {
    const Expr global = buffer_parameter("pair");
    const Expr local = lang::builder().emit(Op::Alloc, ir::Type::pointer(ir::Space::Local), {},
                                            {.imm = 16, .align = 16});
    const Expr first = atomic_load({uint64, 2}, global);
    atomic_cas(global, first, atomic_cas(local, atomic_load({uint64, 2}, local), first));
  });
  const std::string ptx = ptx_of(kernel);
  for (const char* instruction :
       {"ld.relaxed.gpu.global.b128", "ld.relaxed.cta.shared.b128",
        "atom.relaxed.gpu.global.cas.b128", "atom.relaxed.cta.shared.cas.b128"}) {
    EXPECT_EQ(occurrences(ptx, instruction), 1) << instruction;
  }
  EXPECT_TRUE(to_binary(kernel, cuda::h100, *nvrtc).contents.starts_with("\177ELF"));
  cuda::Hardware ada = cuda::h100;
  ada.architecture = 89;
  expect_error<CompileError>([&] { to_binary(kernel, ada, *nvrtc); }, {"128 bits", "over 64"});
}

TEST_F(CudaCompiler, NamesAndTextsCannotBreakTheSource) {
  ir::Function kernel = record_kernel([] {
    const Expr wide = load({int8, 16}, buffer_parameter("int; }"));
    lang::builder().emit_effect(Op::Print, {wide.value(), wide.value(), wide.value()},
                                {.text = "\"\\ %s é {}{}{}\n"});
  });
  kernel.name = "3 words, odd\"";
  EXPECT_EQ(occurrences(ptx_of(kernel), "call.uni"), 2);
}

TEST(CudaSource, RefusesWhatTheHardwareCannotDo) {
  ir::Function kernel = record_kernel([] {});
  kernel.subgroup_size = 64;
  expect_error<CompileError>([&] { to_source(kernel, cuda::h100); }, {"'test'", "subgroups of 64"});
  kernel = record_kernel([] {
    for (int k = 0; k < 600; ++k) buffer_parameter("one of many");
  });
  expect_error<CompileError>([&] { to_source(kernel, cuda::h100); }, {"bytes of parameters"});
}

}  // namespace
}  // namespace lanefuse::test
