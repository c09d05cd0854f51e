// What the kernel language refuses, when it is compiled and when it is recorded.

#include <optional>

#include "ir/function.hpp"
#include "ir/verify.hpp"
#include "lang/common.hpp"

namespace lanefuse::test {
namespace {

// Whether `expression` compiles for an lvalue `a` of type A and `b` of type B.
#define COMPILES(A, B, ...) \
  ([]<class X = A, class Y = B>() { return requires(X& a, Y& b) { __VA_ARGS__; }; }())

using Nothing = decltype([] {});
using Counting = decltype([](const Int&) {});
using Valued = decltype([] { return 1; });
using Float4 = Val<Vec<float, 4>>;
using Float2 = Val<Vec<float, 2>>;

static_assert(COMPILES(Bool, Bool, a& b, a | b, !a));
static_assert(!COMPILES(Bool, Bool, a&& b));
static_assert(!COMPILES(Bool, Bool, a || b));
static_assert(!COMPILES(bool, Bool, a&& b));
static_assert(!COMPILES(Ptr<bool>, bool, a[0] || b));
static_assert(!COMPILES(Bool, int, a ? b : 0));
static_assert(!COMPILES(Bool, int, static_cast<bool>(a), b));

static_assert(COMPILES(Float, Int, a = b, a += b, a = 1, b = cast<int>(a)));
static_assert(!COMPILES(Int, Float, a = b));
static_assert(!COMPILES(Int, double, a = b));
static_assert(!COMPILES(Int, float, a *= b));
static_assert(!COMPILES(Int, Float, a << b));
static_assert(!COMPILES(Int, Float, a& b));
static_assert(!COMPILES(Bool, Int, a = b));
static_assert(!COMPILES(Bool, Bool, a + b));
static_assert(!COMPILES(Int, Int, a + b = b));
static_assert(!std::is_constructible_v<Int, Float>);
static_assert(COMPILES(Float4, Float, a + b));
static_assert(!COMPILES(Float4, Float2, a + b));
static_assert(!COMPILES(Float, Float4, a = b));
static_assert(!COMPILES(Float4, Float, a[0] = b));

static_assert(COMPILES(Ptr<int>, Int, a[b] = b, a[b] += b, a + b, atomic_add(a, b)));
static_assert(!COMPILES(Ptr<int>, Float, a[b]));
static_assert(!COMPILES(Ptr<int>, double, a + b));
static_assert(!COMPILES(Ptr<int>, Float, a[0] = b));
static_assert(!COMPILES(Ptr<int>, Float, atomic_add(a, b)));
static_assert(COMPILES(Ptr<const int>, Ptr<int>, a = b, atomic_load(a)));
static_assert(!COMPILES(Ptr<int>, Ptr<const int>, a = b));
static_assert(!COMPILES(Ptr<const int>, Int, a[b] = b));
static_assert(!COMPILES(Ptr<const int>, Int, a[b] += b));
static_assert(!COMPILES(Ptr<const int>, Int, atomic_add(a, b)));
static_assert(!COMPILES(Ptr<Ptr<int>>, Ptr<int>, a[0] = b));

static_assert(COMPILES(Bool, Nothing, if_(a, b)));
static_assert(!COMPILES(Int, Nothing, if_(a, b)));
static_assert(!COMPILES(Bool, Valued, if_(a, b)));
static_assert(!COMPILES(Bool, Nothing, while_(a, b)));
static_assert(COMPILES(Int, Counting, for_(0, a, b)));
static_assert(!COMPILES(Float, Counting, for_(0, a, b)));

using Fill = Kernel<void(Int, Ptr<float>)>;
static_assert(COMPILES(Fill, Buffer<float>, a.launch(b.device(), {}, std::size_t{1}, b)));
static_assert(!COMPILES(Fill, Buffer<float>, a.launch(b.device(), {}, 1.5, b)));
static_assert(!COMPILES(Fill, Buffer<float>, a.launch(b.device(), {}, b)));
static_assert(!COMPILES(Fill, Buffer<float>, a.launch(b.device(), {}, 1, std::vector{b, b})));
static_assert(!COMPILES(Fill, Buffer<int>, a.launch(b.device(), {}, 1, b)));
static_assert(!std::is_constructible_v<Extents, double>);

static_assert(std::same_as<decltype(Float() * 0.1), Float>);
static_assert(std::same_as<decltype(Int() * 0.5f), Float>);
static_assert(std::same_as<decltype(Int() + Long()), Long>);
static_assert(std::same_as<decltype(Val<std::uint8_t>() + 1), Val<std::uint8_t>>);
static_assert(std::same_as<decltype(sqrt(Int())), Float>);
static_assert(std::same_as<decltype(Float4() < 0), Val<Vec<bool, 4>>>);

template <class Exception, class F>
void expect_refused(F body, std::initializer_list<std::string> parts,
                    const KernelOptions& options = {}) {
  expect_error<Exception>([&] { Kernel<void()>("faulty", body, options); }, parts);
}

TEST(KernelRules, OnlyAnElementThatIsReadIsLoaded) {
  const auto loads = [](const auto& kernel) {
    return kernel.ir_text().find("load") != std::string::npos;
  };
  EXPECT_FALSE(loads(Kernel("a", [](Ptr<int> p) { p[0] = p[1] = 1; })));
  EXPECT_FALSE(loads(Kernel("b", [](Ptr<int> p) { atomic_add(&p[2], 1); })));
  EXPECT_TRUE(loads(Kernel("c", [](Ptr<int> p) { p[0] += 1; })));
  EXPECT_TRUE(loads(Kernel("d", [](Ptr<int> p) { [[maybe_unused]] const auto named = p[0]; })));
}

TEST(KernelRules, AValOutsideItsRegionThrows) {
  std::optional<Int> leaked;
  const auto leak = [&] { leaked.emplace(1); };
  expect_refused<InvalidArgument>(
      [&] {
        if_(global_id() > 0, leak);
        *leaked + 1;
      },
      {"rules_test.cpp:", "kernel 'faulty'", "outside the region"});
  expect_refused<InvalidArgument>([&] { if_(true, leak, [&] { *leaked = 2; }); },
                                  {"outside the region"});

  const Kernel first("first", leak);
  expect_refused<InvalidArgument>([&] { -*leaked; }, {"another kernel"});
  expect_error<InvalidArgument>([&] { -*leaked; }, {"outside a kernel"});
  expect_error<InvalidArgument>([] { barrier(); }, {"outside a kernel"});
  expect_refused<InvalidArgument>(
      [] {
        const Int outer = 1;
        Kernel("inner", [&] { -outer; });
      },
      {"kernel 'inner'", "another kernel"});
}

TEST(KernelRules, MistakesThrowWhileRecording) {
  expect_refused<InvalidArgument>([] { break_(); }, {"break_", "outside"});
  expect_refused<InvalidArgument>([] { continue_(); }, {"continue_", "outside"});
  expect_refused<InvalidArgument>([] { for_(0, 9, 0, Counting()); }, {"step of 0"});
  expect_refused<OverflowError>([] { Val<std::uint8_t>() + 256; }, {"256", "uint8"});
  expect_refused<OverflowError>([] { UInt(-1); }, {"-1", "uint32"});
  expect_refused<OverflowError>([] { for_(0, 1LL << 40, Counting()); }, {"int32"});
  expect_refused<TypeError>([] { subgroup_reduce(Float(), Combine::Xor); }, {"xor", "float32"});
  expect_refused<TypeError>(
      [] {
        Ptr<int> p;
        p = local_array<int>(1);
      },
      {"global", "local"});
  expect_refused<IndexError>([] { global_id(3); }, {"global_id", "dimension 3"});
  expect_refused<IndexError>([] { Float4()[4]; }, {"no lane 4"});
  expect_refused<InvalidArgument>([] { local_array<int>(0); }, {"local_array", "0 elements"});
  expect_refused<InvalidArgument>([] { print("{} {}", 1); }, {"print", "1 values"});
  expect_refused<InvalidArgument>(Nothing(), {".subgroup_size is 3"}, {.subgroup_size = 3});
  expect_refused<InvalidArgument>(Nothing(), {".group_size is 0"}, {.group_size = 0});
  expect_refused<InvalidArgument>(Nothing(), {"1 names for 0"}, {.parameter_names = {"x"}});
}

void count_down(const Int& n) {
  if_(n > 0, [&] { count_down(n - 1); });
}

void nest_branches(int depth) {
  if (depth > 0) if_(global_id() > depth, [&] { nest_branches(depth - 1); });
}

TEST(KernelRules, LimitNestingAndSizes) {
  EXPECT_NO_THROW(Kernel<void()>("deep", [] { nest_branches(200); }));
  expect_refused<CompileError>([] { nest_branches(201); }, {"nest more than 200 deep"});
  expect_refused<CompileError>([] { count_down(global_id()); }, {"rules_test.cpp:", "recursion"});
  expect_refused<InvalidArgument>([] { private_array<int>((1 << 28) + 1); }, {"1 to 268435456"});
  expect_refused<InvalidArgument>(Nothing(), {"up to 64"}, {.subgroup_size = 128});
  expect_refused<InvalidArgument>(Nothing(), {".group_size is 65537"}, {.group_size = 65537});
}

TEST(KernelRules, AnElementFunctionHasResultsAndNoWorkItem) {
  const auto function = detail::record_element_function([](Float x, const Int& n) {
    for_(0, n, [&](Int) { x *= x; });
    return std::tuple{x, n > 0};
  });
  ir::verify(*function);
  EXPECT_THAT(function->results, ElementsAre(float32, bool_));
  EXPECT_EQ(function->parameters.at(1).value.type, int32);

  const auto returning = [](Int x) {
    return_();
    return x;
  };
  expect_error<InvalidArgument>([&] { detail::record_element_function(returning); },
                                {"rules_test.cpp:", "return_", "lf::select"});
  expect_error<InvalidArgument>(
      [] { detail::record_element_function([](Int x) { return x + global_id(); }); },
      {"global_id"});
}

}  // namespace
}  // namespace lanefuse::test
