#include <gtest/gtest.h>
#include <lanefuse/error.hpp>

// Last, because of its macros.
#include <QPULib.h>

namespace {

static_assert(std::same_as<Int, lanefuse::qpulib::Variable<int>> &&
              std::same_as<IntExpr, lanefuse::qpulib::Expression<int>>);

void everything(Float half, Ptr<Ptr<Int>> table, Ptr<Int> out) {
  setReadStride(0);
  setWriteStride(0);
  const PtrExpr<Int> first = *table;
  gather(first + index());
  Int n;
  receive(n);
  const IntExpr bits = (((n << 2) >> 1 & 14) | (n ^ ~n ^ -1)) + shr(n, 1) + ror(n, 32);
  const FloatExpr scaled = max(min(toFloat(bits) * half, 99.0F), 0.0F) + half - half;
  n = rotate(toInt(rotate(scaled, 1)), 15) + me() + numQPUs();
  // clang-format off
  For (Int k = 0, k < 2, k++) n = n + 1; End
  While (any(n < 10)) n = n + 1; End
  const BoolExpr is_first = index() == 0 || (n != n && !(n >= 0));
  Where (is_first) n = 0 - n; End
  If (Cond(all(n <= 10))) store(n, out); Else Print("never"); Print(n); End
      // clang-format on
      semaInc(0);
  semaDec(0);
  flush();
  hostIRQ();
}

TEST(Release, QpuLib) {
  SharedArray<int> in(16);
  SharedArray<int*> table(16);
  SharedArray<int> out;
  for (std::uint32_t lane = 0; lane < in.size; ++lane) {
    in[lane] = 2;
    table[lane] = in.getPointer();
  }
  using Compiled = Kernel<Float, Ptr<Ptr<Int>>, Ptr<Int>>;
  Compiled kernel = compile(everything);
  kernel.setNumQPUs(1);
  kernel.setDevice(lanefuse::default_device());
  for (const auto run : {&Compiled::call, &Compiled::operator(), &Compiled::interpret,
                         &Compiled::emu, &Compiled::qpu}) {
    out.alloc(16);
    try {
      (kernel.*run)(0.5F, &table, &out);
      EXPECT_EQ(std::pair(out[0], out[1]), std::pair(-10, 10));
    } catch (const lanefuse::DeviceUnavailable&) {
      EXPECT_TRUE(run == &Compiled::qpu);
    }
    out.dealloc();
  }
}

}  // namespace
