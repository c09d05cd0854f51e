// Kernels made for the passes that move loads and stores about, which the general random kernels
// seldom reach.

#include "devices/vc4/compiler/compiler.hpp"
#include "devices/vc4/compiler/on_emulator.hpp"
#include "harness/effort.hpp"
#include "harness/random_kernel.hpp"
#include "harness/random_values.hpp"
#include "lang/vectors.hpp"

namespace lanefuse::test {
namespace {

using namespace lang;

std::vector<std::string> some_passes(Dice& dice) {
  std::vector<std::string> names;
  if (!dice.one_in(3)) return names;
  for (const passes::Pass& pass : vc4::pass_list()) {
    if (!pass.required && dice.one_in(8)) names.emplace_back(pass.name);
  }
  return names;
}

/// Each item works on elements of its own, so its accesses may overlap in any way.
class Streams {
 public:
  explicit Streams(Dice& dice)
      : dice_(dice),
        type_(dice.pick(std::array{uint8, int16, uint32, uint32}),
              dice.pick({1, 1, 1, 3, 4, 8, 16, 16})),
        items_(type_.is_vector() ? dice.pick({1, 2}) : dice.pick({1, 16, 37})) {}

  Trial trial() {
    const ir::Function kernel = record_kernel([&] {
      for (Expr& buffer : buffers_) buffer = buffer_parameter("buffer");
      const Expr end = number_parameter("end");
      pitch_ = number_parameter("pitch");
      const Var total(constant(type_, 1));
      for_(dice_.below(3), end, dice_.pick({1, 1, 2, 3, 4}), [&](Expr k) { trip(k, total); });
      store(place(2, constant(int32, 0)), total.get());
    });
    const Bytes contents = noise(std::size_t{elements} * items_ * itemsize(type_.element));
    return {kernel,
            {.global = {items_, 1, 1}, .local = {16, 1, 1}},
            {contents, contents, contents, number(dice_.pick({0, 1, 2, 5, 17, 40})),
             number(dice_.pick({0, 1, 16, 19, -16}))}};
  }

 private:
  static constexpr int elements = 4096;

  [[nodiscard]] Expr place(int buffer, Expr index) const {
    const Expr item = query(ir::Op::GlobalId, int32);
    const Expr own = index + elements / 2;
    return advance(buffers_[buffer],
                   type_.is_vector() ? item * elements + own : own * items_ + item, type_.element);
  }

  Expr index(Expr k) {
    if (dice_.one_in(10)) return k * pitch_;
    const Expr along = k * (dice_.one_in(3) ? dice_.pick({0, 1, 2, -1}) : 1) * type_.lanes;
    return along + dice_.pick({0, 0, 0, 1, 2, -1}) * type_.lanes +
           pitch_ * dice_.pick({0, 0, 0, 1, 2});
  }

  void trip(Expr k, const Var& total) {
    for (int count = dice_.pick({1, 2, 3, 6, 11}); count > 0; --count) {
      Expr at = index(k);
      if (dice_.one_in(8)) at = cast(int32, extract(total.get(), 0) & 63);
      const auto add = [&] {
        total.set(total.get() * 3 + load(type_, place(dice_.pick({0, 0, 0, 0, 1}), at)));
      };
      dice_.one_in(6) ? if_(k % 3 != 0, add) : add();
    }
    for (int count = dice_.below(3); count > 0; --count) {
      const Expr to = place(1 + dice_.below(2), index(k));
      const auto put = [&] {
        store(to, dice_.one_in(3) ? load(type_, to) + total.get() : total.get());
      };
      dice_.one_in(8) ? if_((extract(total.get(), 0) & 2) == 0, put) : put();
    }
  }

  Dice& dice_;
  ir::Type type_;
  int items_;
  std::array<Expr, 3> buffers_;
  Expr pitch_;
};

TEST(RandomLoops, AgreeWithTheInterpreter) {
  for (int seed = 0; seed < effort(120, 1000); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Dice dice(seed);
    const Trial trial = Streams(dice).trial();
    run_checked(trial, some_passes(dice));
  }
}

TEST(RandomEdges, AgreeWithTheInterpreter) {
  using ir::Op;
  for (int seed = 0; seed < effort(100, 1000); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Dice dice(seed);
    const ir::Function kernel = record_kernel([&] {
      const Expr out = buffer_parameter("out");
      const Expr limit = number_parameter("limit");
      Expr hash = constant(int32, 0);
      for (int count = 1 + dice.below(3); count > 0; --count) {
        const DType type = dice.one_in(3) ? uint32 : int32;
        Expr a = cast(type, query(Op::GlobalId, int32, dice.one_in(4) ? 1 : 0) +
                                dice.pick({0, 0, 1, -1, -17, 16}));
        Expr b =
            cast(type, dice.one_in(2) ? limit - dice.below(2)
                                      : constant(int32, dice.pick({0, 1, 15, -1, 16, 47, 48})));
        if (dice.one_in(2)) std::swap(a, b);
        hash = hash * 1000 +
               cast(int32,
                    apply(dice.pick(std::array{Op::Lt, Op::Le, Op::Eq, Op::Ne, Op::Min, Op::Max}),
                          {a, b}));
      }
      const auto own = [](int d) {
        return query(Op::GlobalId, int32, d) - query(Op::GlobalOffset, int32, d);
      };
      store(advance(out, own(1) * query(Op::GlobalSize, int32) + own(0), int32), hash);
    });
    const backend::Grid grid = {2,
                                {dice.pick({16, 80, 333, 1000}), dice.pick({1, 3, 50}), 1},
                                {16, 1, 1},
                                {dice.pick({0, 0, 1, 15, 16}), dice.below(2), 0}};
    const int limit =
        dice.pick({0, 1, 2, 31, 32, 33, 47, 48, 49, 64, -5, 0x7fffffff, -0x7fffffff - 1});
    run_checked({kernel, grid, {Bytes(4 * grid.global[0] * grid.global[1]), number(limit)}});
  }
}

TEST(RandomKernels, AgreeWithoutSomePasses) {
  for (int seed = 1000; seed < effort(1020, 1300); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Dice dice(seed);
    const Trial trial = random_kernel(seed, vc4::chip_traits());
    if (trial.kernel.subgroup_size <= 16) run_checked(trial, some_passes(dice));
  }
}

TEST(RandomVectors, AgreeInTheLanes) {
  // Without floats or 64-bit integers, nothing makes the compiler take the vectors apart.
  backend::Traits traits = vc4::chip_traits();
  traits.has_int64 = false;
  for (int seed = 0; seed < effort(60, 600); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Dice dice(seed);
    const ir::Function kernel = record_kernel([&] {
      RandomValues values(dice, traits);
      const Expr in = buffer_parameter("in");
      const Expr out = buffer_parameter("out");
      const Expr item = query(ir::Op::GlobalId, int32);
      for (const ir::Type type : {ir::Type(int32, 16), ir::Type(int8, 8), ir::Type(uint16, 4)}) {
        values.offer(load(type, advance(in, item * 5, type.element)));
      }
      for (int k = 0; k < 16; ++k)
        store(advance(out, (item * 16 + k) * 16, int32), values.compute());
    });
    run_checked({kernel, {.global = {3, 1, 1}}, {noise(256), Bytes(3 * 16 * 64)}});
  }
}

}  // namespace
}  // namespace lanefuse::test
