#include <lanefuse/compile.hpp>
#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduction.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/plans.hpp"
#include "harness/twin.hpp"

namespace lanefuse::test {
namespace {

using testing::HasSubstr;

class Rows : public OnEachDevice {
 protected:
  Twin random(std::int64_t rows, std::int64_t columns, DType type = float32) {
    return Twin::of(HostArray::whole_numbers({rows, columns}, 0, 3, ++seed_), type, device());
  }

 private:
  unsigned seed_ = 0;
};

Twin log_softmax(const Twin& x) {
  const Twin shifted = x - max(x, Over::EachRow);
  return shifted - log(sum(exp(shifted), Over::EachRow));
}

TEST_P(Rows, EveryWidthIsRight) {
  for (const std::int64_t width : {2, 3, 4, 5, 7, 8, 9, 16, 17, 33, 100, 257, 1000, 4100, 20001}) {
    if (is_interpreted() && width > 300) continue;
    SCOPED_TRACE(width);
    const Twin x = random(width > 1000 ? 261 : 1031, width);
    const Twin normalised = log_softmax(x);
    const Twin chain = matmul(x.T(), matmul(x, random(width, 3)) % 5);
    EXPECT_TRUE(matches(normalised.array, normalised.host, 2e-6));
    EXPECT_TRUE(matches(chain.array, chain.host));
  }
}

// So many rows that every schedule takes several at once, and the last batch is partial.
TEST_P(Rows, ManyRowsAreDealtToLanes) {
  const Twin x = random(is_interpreted() ? 1031 : 150001, 24);
  const Twin scores = matmul(x, random(24, 3));
  const Twin share = (scores - max(scores, Over::EachRow)) % 4;
  const std::vector<Twin> outputs = {argmax(scores, Over::EachRow), sum(share, Over::EachColumn),
                                     matmul(x.T(), share)};
  eval(outputs[0].array, outputs[1].array, outputs[2].array);
  for (const Twin& output : outputs) EXPECT_TRUE(matches(output.array, output.host));
}

TEST_P(Rows, RowsTooWideForRegistersAreStreamed) {
  const Twin x = random(3, 100003);
  const Twin running = cumulative_sum(x) - sum(x, Over::EachRow);
  EXPECT_THAT(explain(running.array), HasSubstr("streamed"));
  EXPECT_TRUE(matches(running.array, running.host));
}

TEST_P(Rows, IndicesMayPassThirtyTwoBits) {
  constexpr std::int64_t first = std::int64_t{1} << 33;
  for (const std::int64_t width : {3, 20, 300}) {
    const Shape shape = {601, width};
    const Array numbers = arange(2 * first, int64, device())[Slice{first, first + 601 * width}];
    const Twin x{(reshape(numbers, shape) % 7).astype(float32),
                 HostArray::tabulate(shape, [&](const Position& at) {
                   return (first + at[0] * width + at[1]) % 7;
                 })};
    const Twin total =
        sum((x - max(x, Over::EachRow)) * (sum(x, Over::EachRow) % 3), Over::EachColumn);
    EXPECT_TRUE(matches(total.array, total.host));
    const Twin running = cumulative_sum(x);
    EXPECT_TRUE(matches(running.array, running.host));
  }
}

TEST_P(Rows, LeadingAxesAreRowsTogether) {
  const Twin x = random(6 * 50, 40);
  const Twin mask = random(50, 40);
  const Array masked = reshape(x.array, {6, 50, 40}) * mask.array;
  const Array centred = masked - max(masked, {.axes = -1, .keepdims = true});
  EXPECT_EQ(passes_over(x.array, {centred}), 1);
  const Twin repeated{x.array, HostArray::tabulate({300, 40}, [&](const Position& at) {
                        return mask.host.at({at[0] % 50, at[1]});
                      })};
  const Twin expected = x * repeated - max(x * repeated, Over::EachRow);
  EXPECT_TRUE(matches(reshape(centred, {300, 40}), expected.host));
}

TEST_P(Rows, TotalsOverManyRowsStayAccurateAndRepeat) {
  if (is_interpreted()) GTEST_SKIP() << "too large to interpret";
  constexpr std::int64_t rows = 1 << 21;
  const Array x = asarray(std::vector(rows * 10, 0.1F), {rows, 10}, device());
  const Array v = asarray(std::vector(10, 1.0F), device());
  const auto chain = [&] { return matmul(x.T(), matmul(x, v)).to_vector<float>(); };
  const std::vector<float> first = chain();
  const double exact = 10.0 * rows * double{0.1F} * double{0.1F};
  for (const float total : first) EXPECT_NEAR(total, exact, 1e-5 * exact);
  EXPECT_EQ(chain(), first);
}

TEST_P(Rows, AChainTakesAlmostNoMemory) {
  if (is_interpreted()) GTEST_SKIP() << "too large to interpret";
  for (const auto& [rows, width] : {std::pair{1 << 16, 1000}, {1 << 19, 100}, {1 << 22, 10}}) {
    const Array x = broadcast_to(arange(width, float32, device()), {rows, width}) * 1e-3;
    const Array v = asarray(std::vector(width, 1.0F), device());
    eval(x);
    reset_peak_bytes(device());
    const std::int64_t before = stats(device()).bytes_in_use;
    const Array gradient = matmul(x.T(), sigmoid(matmul(x, v)));
    eval(gradient);
    EXPECT_LT(stats(device()).peak_bytes - before, x.nbytes() / 50) << width;
  }
}

TEST_P(Rows, AReplayTakesNewValues) {
  const auto chain = compile([](const Array& x, const Array& v, const Array& k) {
    return matmul(x.T(), matmul(x, v) * k);
  });
  for (int k = 1; k <= 3; ++k) {
    const Twin x = random(300, 20);
    const Twin v = random(20, 2);
    EXPECT_TRUE(matches(chain(x.array, v.array, k), matmul(x.T(), matmul(x, v) * k).host));
  }
}

TEST_P(Rows, ManyLengthsShareFewKernels) {
  const Array all = random(1, 1000).array[0];
  eval(all);
  const std::int64_t before = stats(device()).compilations;
  for (int length = 2; length <= 1000; length += is_interpreted() ? 37 : 1)
    eval(var(all[Slice{0, length}]));
  EXPECT_LE(stats(device()).compilations - before, 8);
}

LANEFUSE_ON_EACH_DEVICE(Rows);

}  // namespace
}  // namespace lanefuse::test
