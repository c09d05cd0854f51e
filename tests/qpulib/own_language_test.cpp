// The job that QPULib's users wanted tables of pointers for, in Lanefuse's own kernel language.

#include <gmock/gmock.h>
#include <lanefuse/kernel.hpp>

#include "harness/devices.hpp"

namespace lanefuse::test {
namespace {

using BatchSum = OnEachDevice;

TEST_P(BatchSum, IsRightForOneToAThousandArrays) {
  const Kernel add_all("add_all", [](Int count, Ptr<Ptr<const float>> inputs, Ptr<float> output) {
    const Int i = global_id();
    Float sum = output[i];
    for_(0, count, [&](Int k) { sum += inputs[k][i]; });
    output[i] = sum;
  });
  constexpr int length = 21;
  std::vector<Buffer<float>> inputs;
  std::vector<float> expected(length, 5);
  for (const int count : {1, 2, 15, 16, 17, 100, 999, 1000}) {
    while (std::ssize(inputs) < count) {
      std::vector<float> input(length);
      for (int i = 0; i < length; ++i) {
        input[i] = static_cast<float>((inputs.size() * 31 + i) % 97);
        expected[i] += input[i];
      }
      inputs.emplace_back(device(), input);
    }
    const Buffer output(device(), std::vector<float>(length, 5));
    add_all.launch(device(), {.global = {length}}, count, inputs, output);
    EXPECT_EQ(output.to_vector(), expected) << count << " arrays";
  }
}

LANEFUSE_ON_EACH_DEVICE(BatchSum);

}  // namespace
}  // namespace lanefuse::test
