#include <cmath>

#include "values.hpp"

namespace {

/// Runs one item, which reports pairs of what it computed and what is due.
template <class Body>
void expect_in_kernel(const Body& body) {
  std::vector<float> expected;
  const lf::Kernel kernel("cases", [&](lf::Ptr<float> out) {
    body([&](const auto& result, double due) {
      out[expected.size()] = lf::cast<float>(result);
      expected.push_back(due);
    });
  });
  const lf::Buffer<float> out(lf::default_device(), expected.size());
  kernel.launch(out.device(), {.global = {1}, .local = {1}}, out);
  EXPECT_THAT(out.to_vector(), testing::Pointwise(testing::FloatNear(1e-4F), expected));
}

TEST(Release, KernelMathematics) {
  expect_in_kernel([](const auto& expect) {
    const lf::Float x = 0.75F;
#define UNARY(name) expect(lf::name(x), std::name(0.75))
#define BINARY(name) expect(lf::name(x, -2), std::name(0.75, -2.0))
    UNARY(abs), UNARY(fabs), UNARY(floor), UNARY(ceil), UNARY(trunc), UNARY(rint), UNARY(sqrt);
    UNARY(cbrt), UNARY(exp), UNARY(exp2), UNARY(expm1), UNARY(log), UNARY(log2), UNARY(log10);
    UNARY(log1p), UNARY(sin), UNARY(cos), UNARY(tan), UNARY(asin), UNARY(acos), UNARY(atan);
    UNARY(sinh), UNARY(cosh), UNARY(tanh), UNARY(asinh), UNARY(atanh), UNARY(erf), UNARY(erfc);
    UNARY(isnan), UNARY(isinf), UNARY(isfinite);
    BINARY(pow), BINARY(atan2), BINARY(hypot), BINARY(copysign), BINARY(fmod), BINARY(min);
    BINARY(max), BINARY(fmin), BINARY(fmax);
#undef UNARY
#undef BINARY
    expect(lf::acosh(x + 1) + lf::rsqrt(x), std::acosh(1.75) + 1 / std::sqrt(0.75));
    expect(lf::fma(x, 4, 1) + lf::clamp(x, 1, 2), 5);
    const lf::UInt bits = lf::bitcast<std::uint32_t>(x);
    expect(lf::popcount(bits) + lf::clz(bits) + lf::mul_hi(bits, 8), 7 + 2 + 1);
    expect(lf::Long(1) + lf::cast<std::int64_t>(lf::ULong(2)) + lf::Double(0.5), 3.5);
  });
}

TEST(Release, KernelOperatorsAndFlow) {
  expect_in_kernel([](const auto& expect) {
    lf::Int n = 6;
    expect((n + 1 - 2) * 3 / 2 % 4 + (((n & 3) | 8) ^ 1) + (n << 2) + (n >> 1) + -n + +n + ~n, 34);
    expect((n == 6) & (n != 5) & (n < 7) & (n <= 6) & (n > 5) & (n >= 6) & !lf::Bool(false), 1);
    n += 4, n -= 1, n *= 4, n /= 2, n %= 10, n |= 3, n &= 14, n ^= 1, n <<= 2, n >>= 1;
    ++n, n++, --n, n--;
    expect(n, 22);
    lf::for_(0, 10, [&](lf::Int k) {
      lf::if_(k == 1, [] { lf::continue_(); });
      lf::if_(k == 3, [] { lf::break_(); }, [&] { n += k; });
    });
    lf::while_(
        [&] { return lf::and_(n < 30, [&] { return lf::or_(n < 0, [&] { return n > 0; }); }); },
        [&] { n += 4; });
    expect(lf::select(n > 0, n, 0), 32);
    lf::Val<lf::Vec<int, 2>> pair(n, 2);
    pair.set(0, pair[1] + 1);
    using enum lf::Combine;
    for (const auto& [combine, due] :
         {std::pair{Add, 5}, {Mul, 6}, {Min, 2}, {Max, 3}, {And, 2}, {Or, 3}, {Xor, 1}}) {
      expect(lf::reduce_lanes(pair, combine), due);
    }
    expect(lf::any(pair > 2) & !lf::all(pair > 2), 1);
    lf::if_(n < 0, [&] {
      lf::print("{}\n", n);
      lf::return_();
    });
  });
}

TEST(Release, KernelMemoryAndItems) {
  expect_in_kernel([](const auto& expect) {
    expect(lf::global_id() + lf::global_offset() + lf::local_id() + lf::group_id() +
               lf::subgroup_id() + lf::lane_id(),
           0);
    expect(lf::global_size() + lf::local_size() + lf::group_count(), 3);
    expect(lf::subgroup_size(), lf::traits().subgroup_size);
    const lf::Int four = 4;
    expect(lf::subgroup_shuffle(four, 0) + lf::subgroup_rotate(four, 0) + lf::subgroup_reduce(four),
           12);
    expect(lf::subgroup_any(four > 0) & lf::subgroup_all(four > 0), 1);

    using enum lf::MemoryOrder;
    static_assert(std::size({Relaxed, Acquire, Release, AcquireRelease, Sequential}) == 5);
    const lf::Ptr<int> cell = lf::local_array<int>(1, "cell");
    lf::atomic_store(
        cell, 1,
        lf::AtomicOptions{.order = lf::MemoryOrder::Relaxed, .scope = lf::MemoryScope::Group});
    lf::atomic_add(cell, 9), lf::atomic_sub(cell, 1), lf::atomic_min(cell, 7),
        lf::atomic_max(cell, 2);
    lf::atomic_and(cell, 6), lf::atomic_or(cell, 8), lf::atomic_xor(cell, 1);
    lf::fence(lf::MemoryScope::Device);
    lf::barrier();
    expect(lf::atomic_exchange(cell, 2), 15);
    lf::atomic_cas(cell, 2, 3);
    expect(lf::atomic_load(cell), 3);

    lf::Ptr<int> own = lf::private_array<int>(2);
    own[0] = 5, *(own + 1) = 6;
    const lf::Ref<int> loaded = own[1];
    expect(loaded + *(&own[1] - 1) + lf::Ptr<const int>(own).as<int>()[0], 16);
  });
}

TEST(Release, BuffersAndLaunches) {
  const lf::Device here = lf::default_device();
  const lf::Kernel gather(
      "gather",
      [](lf::Ptr<lf::Ptr<int>> lists, lf::Ptr<int> out) { out[lf::global_id()] = lists[0][0]; },
      lf::KernelOptions{.subgroup_size = 0,
                        .group_size = {1},
                        .fast_math = false,
                        .parameter_names = {"lists", "out"}});
  EXPECT_THAT(gather.ir_text(), testing::HasSubstr(gather.name()));
  gather.prepare(here);
  const lf::Buffer<int> out(here, {1, 2, 3});
  out.slice(0, 1).write({7});
  gather.launch(here, lf::LaunchOptions{.global = lf::Extents(1), .local = {1}, .offset = {2}},
                std::vector{lf::to_buffer<int>(ints({9}))}, out);
  std::vector<int> host(out.size());
  out.read(host);
  EXPECT_THAT(host, testing::ElementsAre(7, 2, 9));
  EXPECT_VALUES(lf::asarray(out) + lf::borrow(out), 14, 4, 18);
}

TEST(Release, Programs) {
  const lf::Device here = lf::default_device();
  const lf::Kernel fill("fill", [](lf::Int n, lf::Ptr<int> out) { *out = n; });
  const lf::ProgramOptions options{.options = "",
                                   .name = "mine",
                                   .disabled_passes = {lf::optional_passes().back()},
                                   .address_bits = lf::options_for(here).address_bits,
                                   .has_float64 = lf::options_for("vc4").has_float64};
  const lf::Program program = lf::Program::from_ir(fill.ir_text(), options);
  const lf::ProgramKernel kernel = program.kernel(program.kernel_names().at(0));
  EXPECT_EQ(kernel.name() + program.warnings(), "fill");
  EXPECT_EQ(kernel.ir_text(), program.ir_text());
  EXPECT_THROW(lf::Program::from_opencl("not a kernel"), lf::Error);
  EXPECT_THROW(lf::Program::load("absent.cl"), lf::IoError);
  for (const auto form : {lf::CodeForm::Source, lf::CodeForm::Assembly, lf::CodeForm::Binary}) {
    EXPECT_THROW(std::ignore = kernel.code("check", form), lf::InvalidArgument);
  }

  using enum lf::KernelParameter::Kind;
  static_assert(std::size({Value, Struct, Buffer, BufferList, LocalMemory}) == 5);
  const lf::KernelParameter last = kernel.parameters().back();
  EXPECT_EQ(std::tie(last.name, last.kind, last.dtype, last.lanes, last.bytes, last.read_only),
            std::tuple("arg1", Buffer, lf::int32, 1, 4, false));
  EXPECT_THAT(lf::to_string(last), testing::HasSubstr("int32"));
  struct Cell {
    int n;
  };
  const lf::Buffer<int> out = lf::reinterpret<int>(lf::struct_buffer(here, std::vector<Cell>(1)));
  const int eight = 8;
  kernel.prepare(here);
  kernel.launch(here, {.global = {1}},
                lf::KernelArgument::from_bytes(std::as_bytes(std::span(&eight, 1))), out);
  EXPECT_EQ(lf::read_structs<Cell>(out).at(0).n, 8);
  const lf::LocalMemory room = lf::local_memory(4);
  EXPECT_THROW(kernel.launch(here, {.global = {room.bytes}}, room, out), lf::InvalidArgument);
}

}  // namespace
