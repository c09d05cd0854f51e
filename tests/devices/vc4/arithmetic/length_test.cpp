// The instruction cache holds 512 instructions, so the common expansions must stay short.

#include <algorithm>

#include "devices/vc4/arithmetic/on_chip.hpp"

namespace lanefuse::test {
namespace {

using namespace lang;
using ir::Op;

/// Without constants, changes of type that cost nothing, and what is seldom run.
int operations_in(const ir::Function& kernel, bool fast_math = false) {
  const auto count = [&](const ir::Function& function) {
    const std::vector<ir::Instruction> body = lowered_arithmetic(function, fast_math).body.body;
    return std::ranges::count_if(body, [](const ir::Instruction& each) {
      if (each.op == Op::Cast)
        return each.result().type.is_float() != each.operands[0].type.is_float();
      return each.op != Op::Const && each.op != Op::Bitcast && each.op != Op::Load &&
             each.op != Op::PtrAdd;
    });
  };
  const ir::Function copy =
      kernel_of(kernel.parameters[0].pointee, [](const Exprs& x) { return Exprs{x[0]}; });
  return static_cast<int>(count(kernel) - count(copy));
}

TEST(QpuLengths, BytesAreDividedByAProductAndAShift) {
  EXPECT_EQ(operations_in(kernel_of({uint8, 16}, [](const Exprs& x) { return Exprs{x[0] / 5}; })),
            2);
  EXPECT_EQ(
      operations_in(kernel_of(uint8, [](const Exprs& x) { return Exprs{cast(int32, x[0]) / 5}; })),
      2);
}

TEST(QpuLengths, CommonFunctionsAreShort) {
  const std::vector<std::pair<Op, int>> limits = {{Op::Div, 40}, {Op::Sqrt, 20}, {Op::Exp, 40},
                                                  {Op::Log, 50}, {Op::Tanh, 50}, {Op::Sin, 55},
                                                  {Op::Cos, 55}, {Op::Pow, 128}};
  for (const auto& [op, limit] : limits) {
    const int length = operations_in(kernel_of({op}, float32));
    EXPECT_LE(length, limit) << info(op).name;
    RecordProperty(std::string(info(op).name), length);
  }
  EXPECT_EQ(operations_in(kernel_of({Op::Exp}, float32), true), 2);
  EXPECT_EQ(operations_in(kernel_of(float32, [](const Exprs& x) { return Exprs{x[0] / 3}; })), 1);
}

TEST(QpuLengths, AWholeVectorIsExpandedOnce) {
  for (const LibraryFunction& function : library_functions()) {
    // A circular function also asks whether any lane is large.
    EXPECT_LE(operations_in(kernel_of({function.op}, {float32, 16})),
              operations_in(kernel_of({function.op}, float32)) + 5)
        << info(function.op).name;
  }
}

}  // namespace
}  // namespace lanefuse::test
