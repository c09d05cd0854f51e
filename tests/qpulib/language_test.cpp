#include <algorithm>
#include <array>
#include <bit>

#include "qpulib/on_qpus.hpp"

namespace qpulib_test {
namespace {

using lanefuse::InvalidArgument;
using QpulibLanguage = OnQpus;

// The formatter cannot follow QPULib's macros.
// clang-format off

void integer_operators(Int a, Ptr<Int> out) {
  const Int b = index() * 3 - 20;
  int row = 0;
  for (const IntExpr& result : {a + b, a - b, a * b, min(a, b), max(b, 0), a << index(), a >> index(),
                                shr(a, index()), ror(a, index()), (a & b) | 1, ~a ^ b}) {
    out[16 * row++] = result;
  }
}

void float_operators(Float scale, Ptr<Float> x, Ptr<Int> whole) {
  Float value;
  value = 0;
  value = value + max(min(*x * scale - 4, 3.25), -2.75F);
  *whole = toInt(value);
  *x = value + toFloat(index());
}

void rotations(Int distance, Ptr<Int> out) {
  out[0] = rotate(index(), 1);
  out[16] = rotate(index(), distance + index());
  out[32] = toInt(rotate(toFloat(index()), -3));
}

void nested_choices(Ptr<Int> out) {
  Int x = index();
  Where(x < 8)
    x = x + 100;
    Where((x & 1) == 1 || x == 102)
      Int twice = x + x;
      x = twice;
    Else
      x = 0 - x;
    End
  Else
    Where(!(x >= 12) && x != 9)
      x = rotate(x, 8);
    End
  End
  *out = x;
}

void halving_steps(Ptr<Int> numbers) {
  Int n = numbers[16 * me()];
  Int steps = 0;
  While(any(n > 1))
    Where(n > 1)
      n = n >> 1;
      steps++;
    End
  End
  numbers[16 * me()] = steps * numQPUs();
}

void branches(Int limit, Ptr<Int> out) {
  Int code = 0;
  If(index() > limit)
    code = 1;
  End
  If(all(index() > limit))
    code = code + 10;
  Else
    code = code + 20;
  End
  // A bare condition means "any", and every lane goes round.
  For(Int i = index(), i < 3, i++)
    code = code + 100;
  End
  *out = code;
}

void late_expression(Ptr<Int> out) {
  Int x = 1;
  const IntExpr next = x + 1;
  x = 10;
  auto copy = *out;
  copy = copy + next;
  out[16] = copy;
}

void greeting(Int n) {
  For(Int i = 0, i < n, i++)
    Print("{}% ");
    Print(index() * i);
  End
  Print("\n");
}

/// Each QPU adds its digit after the one above it has, so they must run against their order.
void relay(Ptr<Int> digits) {
  Float kept = toFloat(me() + 1);
  For(Int round = 0, round < 2, round++)
    for (int qpu = 0; qpu < 3; ++qpu) {
      If(me() == qpu)
        If(round > 0 || me() < 2)
          semaDec(qpu);
        End
        *digits = *digits * 10 + toInt(kept);
        semaInc((qpu + 2) % 3);
      End
    }
    kept = kept + 3;
  End
  flush();
  hostIRQ();
}

constexpr int line_of_wait = __LINE__ + 1;
void waits_for_ever() { semaDec(4); }

void store_in_where(Ptr<Int> p) {
  Where(index() == 0)
    *p = 1;
  End
}

void else_in_loop() {
  While(index() < 0)
  Else
  End
}

// clang-format on

TEST_P(QpulibLanguage, IntegersHaveAll32Bits) {
  static constexpr int a = -123'456'789;
  SharedArray<int> out(11 * 16);
  on_device(integer_operators)(a, &out);
  expect_each(out, [](int k) {
    const int lane = k % 16;
    const int b = lane * 3 - 20;
    const auto bits = static_cast<unsigned>(a);
    return std::array<std::int64_t, 11>{
        a + b,     a - b,        std::int64_t{a} * b,   std::min(a, b), std::max(b, 0), a << lane,
        a >> lane, bits >> lane, std::rotr(bits, lane), (a & b) | 1,    ~a ^ b}[k / 16];
  });
}

TEST_P(QpulibLanguage, FloatsConvertTowardsZero) {
  SharedArray<float> x = counting(16, 0.F);
  SharedArray<int> whole(16);
  on_device(float_operators)(0.5, &x, &whole);
  const auto value = [](int k) { return std::clamp(k * 0.5 - 4, -2.75, 3.25); };
  expect_each(whole, value);
  expect_each(x, [&](int k) { return value(k) + k; });
}

TEST_P(QpulibLanguage, RotationMovesLanesUpByLaneZerosDistance) {
  SharedArray<int> out(48);
  on_device(rotations)(5, &out);
  expect_each(out, [](int k) { return (k - std::array{1, 5, -3}[k / 16]) & 15; });
}

TEST_P(QpulibLanguage, WhereChoosesLanesOnce) {
  SharedArray<int> out(16);
  on_device(nested_choices)(&out);
  const std::array due = {-100, 202, 204, 206, -104, 210, -106, 214,
                          -100, 9,   204, 206, 12,   13,  14,   15};
  expect_each(out, [&](int k) { return due[k]; });
}

TEST_P(QpulibLanguage, EachQpuLoopsAsLongAsAnyOfItsLanes) {
  SharedArray<int> numbers = counting(12 * 16, 1);
  on_device(halving_steps, 12).call(&numbers);
  expect_each(numbers, [](unsigned k) { return 12 * (std::bit_width(k + 1) - 1); });
}

TEST_P(QpulibLanguage, BranchesAreTakenByAllLanes) {
  const auto kernel = on_device(branches);
  SharedArray<int> out(16);
  for (const auto& [limit, code] : {std::pair{-1, 311}, {14, 321}, {15, 320}}) {
    kernel(limit, &out);
    expect_each(out, [code = code](int) { return code; });
  }
}

TEST_P(QpulibLanguage, AnExpressionIsWorkedOutWhereItIsUsed) {
  SharedArray<int> out = counting(32, 0);
  on_device(late_expression)(&out);
  expect_each(out, [](int k) { return k < 16 ? k : k - 16 + 11; });
}

TEST_P(QpulibLanguage, PrintsOnceForEachQpu) {
  const auto kernel = on_device(greeting);
  testing::internal::CaptureStdout();
  kernel(2);
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "{}% <0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0>{}% <0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15>\n");
}

TEST_P(QpulibLanguage, SemaphoresOrderTheQpus) {
  SharedArray<int> digits = counting(16, 0);
  on_device(relay, 3)(&digits);
  expect_each(digits, [](int k) { return k * 1'000'000 + 321'654; });
}

TEST_P(QpulibLanguage, ADeadlockIsReported) {
  expect_error<lanefuse::KernelFault>(
      [&] { on_device(waits_for_ever, 2)(); },
      {"language_test.cpp:" + std::to_string(line_of_wait), "deadlock", "decrement semaphore 4"});
}

LANEFUSE_ON_EACH_DEVICE(QpulibLanguage);

TEST(Qpulib, RefusesMalformedKernels) {
  const auto expect_refusal = [](auto function, const std::string& reason) {
    expect_error<InvalidArgument>([&] { compile(function); }, {"language_test.cpp:", reason});
  };
  expect_refusal(store_in_where, "a Where can hold only assignments");
  expect_refusal(else_in_loop, "this Else has no If");
  expect_refusal(+[] { semaInc(16); }, "no semaphore 16");
  expect_refusal(+[](Int x) { receive(x); }, "no gather is waiting");
  expect_refusal(
      +[](Ptr<Int> p) {
        for (int k = 0; k < 9; ++k) gather(p);
      },
      "8 gathers are already waiting");
  expect_refusal(+[](Ptr<Ptr<Int>> table, Ptr<Int> p) { *table = p; }, "cannot store pointers");
  expect_error<InvalidArgument>([] { const Int outside = 1; },
                                {"only in a function passed to compile"});
  expect_error<InvalidArgument>([] { compile(greeting).setNumQPUs(0); }, {"setNumQPUs", "from 1"});
  expect_error<InvalidArgument>([] { compile(greeting).setNumQPUs(65537); }, {"to 65536"});
  expect_error<InvalidArgument>([] { const SharedArray<int> large(1 << 28); }, {"below 2^28"});

  static std::optional<Int> kept;
  compile(+[] { kept.emplace(1); });
  expect_refusal(+[](Int x) { x = *kept + 1; }, "a variable of another kernel");
}

TEST(Qpulib, TheWaysToCallNameTheirDevices) {
  const auto kernel = compile(late_expression);
  SharedArray<int> out(32);
  const auto launches = [](const char* name) { return stats(lanefuse::device(name)).launches; };
  const std::pair before = {launches("check"), launches("vc4-sim")};
  kernel.interpret(&out);
  kernel.emu(&out);
  EXPECT_EQ(std::pair(launches("check") - 1, launches("vc4-sim") - 1), before);
  EXPECT_EQ(out[31], 11);
}

}  // namespace
}  // namespace qpulib_test
