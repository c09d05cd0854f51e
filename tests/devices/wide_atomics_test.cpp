// Atomics on pairs of 64-bit words, and each device's limit on the width of atomics.

#include <array>

#include "devices/check/open.hpp"
#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/launch.hpp"
#include "lang/flow.hpp"

namespace lanefuse::test {
namespace {

using ir::Op;
using lang::Expr;
using testing::ElementsAre;
using Words = std::vector<std::uint64_t>;

const ir::Type pair_type(uint64, 2);
/// Reaches both halves of the second word.
constexpr std::uint64_t large_step = 0x1'0000'0003;

Expr pair_of(lang::Term first, lang::Term second) {
  return lang::pack(std::array{first.as(uint64), second.as(uint64)});
}

Expr differ(Expr a, Expr b) {
  return (extract(a, 0) != extract(b, 0)) | (extract(a, 1) != extract(b, 1));
}

/// A counter's second word is always `large_step` times its first, unless a read was torn.
void add_to_counter(Expr counter, Expr amount, Expr torn_reads) {
  const lang::Var seen(atomic_load(pair_type, counter));
  lang::while_(
      [&] {
        const Expr old = seen.get();
        lang::if_(extract(old, 0) * large_step != extract(old, 1),
                  [&] { atomic(ir::Combine::Add, torn_reads, lang::constant(int32, 1)); });
        seen.set(atomic_cas(counter, old, old + amount));
        return differ(seen.get(), old);
      },
      [] {});
}

class WideAtomics : public OnEachDevice {
 protected:
  /// Runs `kernel` if the device has pairs, and otherwise expects it to be refused.
  bool runs(const ir::Function& kernel, int items, int group_size,
            const std::vector<backend::Argument>& arguments) {
    const auto launch = [&] { launch_ir(device(), kernel, items, group_size, arguments); };
    if (const int bytes = device().context().traits().max_atomic_bytes; bytes < 16) {
      const std::string limit = "none over " + std::to_string(8 * bytes);
      expect_error<CompileError>(launch, {"'test'", "atomic of 128 bits", limit});
      return false;
    }
    launch();
    return true;
  }
};
LANEFUSE_ON_EACH_DEVICE(WideAtomics);

TEST_P(WideAtomics, CompareAndSwapLooksAtBothWords) {
  const ir::Function kernel = record_kernel([] {
    const Expr index = lang::query(Op::GlobalId, int32) * 2;
    const Expr pair = advance(buffer_parameter("pairs"), index, uint64);
    const Expr old = atomic_cas(pair, pair_of(1, 2), pair_of(8, 9), ir::Order::Sequential);
    store(advance(buffer_parameter("seen"), index, uint64), old);
  });
  const Words before = {1, 2, 1, 3, 0, 2, 2, 1};
  const Buffer pairs(device(), before);
  const Buffer<std::uint64_t> seen(device(), 8);
  if (!runs(kernel, 4, 4, {argument_for(pairs), argument_for(seen)})) return;
  EXPECT_THAT(pairs.to_vector(), ElementsAre(8, 9, 1, 3, 0, 2, 2, 1));
  EXPECT_EQ(seen.to_vector(), before);
}

TEST_P(WideAtomics, ContendedCountersLoseNothingAndNeverTear) {
  constexpr int group_size = 128;
  const int items = (is_interpreted() ? 3 : 20) * group_size;
  // The larger array is beyond what CUDA can allocate statically.
  const auto all_local_memory =
      static_cast<ir::Bits>(device().context().traits().local_memory_bytes);
  for (const ir::Bits local_bytes : {ir::Bits{32}, all_local_memory}) {
    const ir::Function kernel = record_kernel([&] {
      const Expr totals = buffer_parameter("totals");
      const Expr torn_reads = buffer_parameter("torn_reads");
      const Expr array = lang::builder().emit(Op::Alloc, ir::Type::pointer(ir::Space::Local), {},
                                              {.imm = local_bytes, .align = 16});
      const Expr local = advance(array, lang::constant(int32, local_bytes - 16), uint8);
      const Expr leads = lang::query(Op::LocalId, int32) == 0;
      lang::if_(leads, [&] { store(local, pair_of(0, 0), 16); });
      lang::barrier();
      add_to_counter(totals, pair_of(1, large_step), torn_reads);
      add_to_counter(local, pair_of(2, 2 * large_step), torn_reads);
      lang::barrier();
      lang::if_(leads, [&] {
        add_to_counter(advance(totals, lang::constant(int32, 2), uint64),
                       atomic_load(pair_type, local), torn_reads);
      });
    });
    const Buffer<std::uint64_t> totals(device(), 4);
    const Buffer<int> torn_reads(device(), 1);
    if (!runs(kernel, items, group_size, {argument_for(totals), argument_for(torn_reads)})) return;
    EXPECT_THAT(totals.to_vector(),
                ElementsAre(items, items * large_step, 2 * items, 2 * large_step * items));
    EXPECT_THAT(torn_reads.to_vector(), ElementsAre(0));
  }
}

TEST(AtomicWidths, CheckReportsAMisalignedPair) {
  const ir::Function kernel = record_kernel([] {
    atomic_load(pair_type, advance(buffer_parameter("words"), lang::constant(int32, 1), uint64));
  });
  const Device checker = device("check");
  const Buffer<std::uint64_t> words(checker, 4);
  launch_ir(checker, kernel, 1, 1, {argument_for(words)});
  expect_error<KernelFault>([&] { checker.synchronize(); }, {"misaligned atomic read of 16 bytes"});
}

TEST(AtomicWidths, ADeviceRefusesAnyWiderThanItsOwn) {
  const auto compile = [](DType type, int max_atomic_bytes) {
    backend::Traits traits = check::default_traits();
    traits.max_atomic_bytes = max_atomic_bytes;
    const ir::Function kernel =
        record_kernel([&] { atomic_store(buffer_parameter("word"), lang::constant(type, 1)); });
    check::open_check(traits)->compile(kernel, {});
  };
  EXPECT_NO_THROW(compile(int32, 4));
  expect_error<CompileError>([&] { compile(int64, 4); }, {"of 64 bits", "none over 32"});
  expect_error<CompileError>([&] { compile(int32, 0); }, {"of 32 bits", "no atomics"});
}

}  // namespace
}  // namespace lanefuse::test
