#include "passes/supply_math.hpp"

#include <cmath>

#include <gmock/gmock.h>

#include "harness/run_ir.hpp"
#include "ir/text.hpp"

namespace lanefuse::test {
namespace {

using ir::Op;

ir::Function tanh_of_three_in_a_branch() {
  return parse_function(R"(
    function "apply"(%values: ptr.global buffer) {
      %x: f32x3 = load %values align=4
      %always: bool = const true
      %y: f32x3 = if ^test %always {
        %once: f32x3 = tanh %x
        %twice: f32x3 = tanh %once
        exit ^test %twice
      } else { exit ^test %x }
      %z: f32x3 = exp %y
      store %values, %z align=4
      return
    })");
}

int count(const ir::Function& function, Op op) {
  int total = 0;
  ir::walk(function.body, [&](const ir::Instruction& each) { total += each.op == op ? 1 : 0; });
  return total;
}

TEST(SupplyMath, ReplacesOnlyWhatIsMissingInEveryLane) {
  ir::Function kernel = tanh_of_three_in_a_branch();
  passes::supply_math(kernel, [](Op op, DType) { return op == Op::Tanh; });
  EXPECT_EQ(count(kernel, Op::Tanh), 0);
  EXPECT_EQ(count(kernel, Op::Exp), 1);

  const std::vector<float> in = {-2, 0.25, 7};
  const auto out = from_bytes<float>(run_reference({kernel, {}, {to_bytes(in)}}, 1)[0]);
  for (int k = 0; k < 3; ++k) EXPECT_FLOAT_EQ(out[k], std::exp(std::tanh(std::tanh(in[k]))));
}

TEST(SupplyMath, AsksOnceAboutWhatOccursAndChangesNothingElse) {
  ir::Function kernel = tanh_of_three_in_a_branch();
  const std::string before = ir::print(kernel);
  std::vector<Op> asked;
  passes::supply_math(kernel, [&](Op op, DType type) {
    EXPECT_EQ(type, float32);
    asked.push_back(op);
    return false;
  });
  EXPECT_THAT(asked, testing::ElementsAre(Op::Tanh, Op::Exp));
  EXPECT_EQ(ir::print(kernel), before);
}

}  // namespace
}  // namespace lanefuse::test
