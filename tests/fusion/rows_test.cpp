#include <numeric>

#include <fmt/core.h>
#include <lanefuse/compile.hpp>
#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduction.hpp>

#include "devices/check/open.hpp"
#include "harness/devices.hpp"
#include "harness/effort.hpp"
#include "harness/errors.hpp"
#include "harness/plans.hpp"
#include "harness/twin.hpp"
#include "runtime/context.hpp"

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

TEST_P(Rows, ManyRowsOfBytesGiveTheirFirstLargest) {
  if (is_interpreted()) GTEST_SKIP() << "too large to interpret";
  // At full effort, a GPU has enough arithmetic to take whole rows in registers.
  const std::int64_t count = effort(1 << 22, 1 << 27);
  for (const std::int64_t width : {36, 999, 1000}) {
    const std::int64_t rows = count / width;
    std::vector<std::uint8_t> bytes(rows * width);
    for (std::uint32_t at = 0; at < bytes.size(); ++at) bytes[at] = at * 2654435761U >> 25;
    std::vector<std::int64_t> expected;
    for (auto row = bytes.begin(); row != bytes.end(); row += width)
      expected.push_back(std::max_element(row, row + width) - row);
    const Array found = argmax(asarray(bytes, {rows, width}, device()), {.axes = {1}});
    EXPECT_EQ(found.to_vector<std::int64_t>(), expected) << width;
  }
}

TEST_P(Rows, RowsTooWideForRegistersAreStreamed) {
  const auto below_total = [](const Twin& x) { return cumulative_sum(x) - sum(x, Over::EachRow); };
  const Twin many = below_total(random(200, 4001));
  EXPECT_THAT(explain(many.array), HasSubstr("streamed"));
  EXPECT_TRUE(matches(many.array, many.host));
  // A GPU does better to share out each of these.
  const Twin few = below_total(random(3, 100003));
  EXPECT_TRUE(matches(few.array, few.host));
}

void check_held_rows(const Twin& x) {
  const Twin weights = exp(x - max(x, Over::EachRow));
  const Twin share = weights / sum(weights, Over::EachRow);
  EXPECT_THAT(explain(share.array), HasSubstr("in local memory"));
  EXPECT_TRUE(matches(share.array, share.host, 2e-6));
}

TEST_P(Rows, RowsTooWideForRegistersAreHeldInLocalMemory) {
  if (is_interpreted()) GTEST_SKIP() << "too large to interpret";
  const backend::Traits& traits = device().context().traits();
  if (!traits.simd_cores && traits.local_memory_bytes < 4 * 33004) {
    GTEST_SKIP() << "its registers hold more than its local memory";
  }
  check_held_rows(random(257, traits.simd_cores ? 1003 : 33004));
}

TEST(HeldRows, StayWithinLocalMemory) {
  for (const bool simd_cores : {false, true}) {
    backend::Traits traits = check::default_traits();
    traits.simd_cores = simd_cores;
    traits.subgroup_size = traits.preferred_group_size = traits.max_group_size = 4;
    traits.resident_items = 8;
    runtime::Context context("check", check::open_check(traits));
    for (const std::int64_t width : {203, 204}) {
      const Twin x =
          Twin::of(HostArray::whole_numbers({257, width}, 0, 3, 1), float32, Device(context));
      check_held_rows(x);
      const Twin running = cumulative_sum(x);
      const Twin rest = (max(running, Over::EachRow) - running) % 5;
      const Twin ranked = rest * sum(rest, Over::EachRow) + running;
      EXPECT_THAT(explain(ranked.array), HasSubstr("in local memory"));
      EXPECT_TRUE(matches(ranked.array, ranked.host));
    }
  }
}

TEST_P(Rows, ManyPartsAreJoinedInOneKernel) {
  const Twin x = random(259, 40);
  const Twin y = random(x.array.shape()[0], 23);
  for (const int count : {17, 48}) {
    const bool is_small =
        device().context().traits().max_argument_bytes < 2048 || GetParam() == "vc4-sim";
    if (count > 17 && is_small) continue;
    std::vector<Twin> parts;
    parts.reserve(count);
    for (int k = 0; k < count; ++k) {
      parts.push_back(k % 8 == 0 ? x * k : k % 8 == 5 ? y + k : sum(x, Over::EachRow) % (k + 1));
    }
    const Twin joined = beside(parts);
    const Twin centred = joined - max(joined, Over::EachRow);
    // The cost model finds a QPU too slow to compute the parts once for each pass.
    if (GetParam() != "vc4-sim") {
      EXPECT_EQ(plan_of({centred.array}).tasks.size(), 1) << explain(centred.array);
    }
    EXPECT_TRUE(matches(centred.array, centred.host));
    const Twin again = beside(parts);
    EXPECT_EQ(plan_of({again.array}).tasks.size(), 1) << explain(again.array);
    EXPECT_TRUE(matches(again.array, again.host));
    const Twin whole = beside(parts);
    const std::vector<Twin> others = {argmax(whole, Over::EachRow), max(whole, Over::EachColumn),
                                      cumulative_sum(whole)};
    eval(others[0].array, others[1].array, others[2].array);
    for (const Twin& other : others) EXPECT_TRUE(matches(other.array, other.host));
  }
}

TEST_P(Rows, FewPartsTakeAPassEachWhereThatIsCheaper) {
  const Twin x = random(is_interpreted() ? 300 : 9001, 100);
  const Twin y = random(x.array.shape(0), 27);
  const Twin joined = beside({2 * x, exp(y), sum(x, Over::EachRow)});
  const Twin shares = joined / sum(abs(joined), Over::EachRow);
  if (!is_interpreted()) {
    const Twin unrelated = beside({random(1, 55), random(1, 73)});
    EXPECT_THAT(explain(shares.array, unrelated.array), HasSubstr(" and 27 "));
  }
  EXPECT_TRUE(matches(shares.array, shares.host, 2e-6));
}

void check_staged(const Twin& output) {
  const backend::Traits& traits = output.array.device().context().traits();
  if (!traits.simd_cores && traits.has_fast_local_memory) {
    EXPECT_THAT(explain(output.array), HasSubstr("stores staged"));
  }
  EXPECT_TRUE(matches(output.array, output.host));
}

// Widths of one size class share a kernel, and no count of rows fills its last batch.
TEST_P(Rows, ShortRowsThatAreWrittenInPiecesComeOutWhole) {
  const std::int64_t rows = is_interpreted() ? 1031 : effort(20011, 300007);
  for (const DType type : {float32, int32, widest_float(device())}) {
    for (const std::int64_t width : {2, 3, 4}) {
      SCOPED_TRACE(testing::Message() << to_string(type) << " " << width);
      const Twin x = random(rows, width, type);
      const Twin joined = beside({2 * x, random(rows, 2, type), sum(x, Over::EachRow)});
      const Twin centred = joined - max(joined, Over::EachRow);
      EXPECT_TRUE(matches(centred.array, centred.host));
      const Twin scores = matmul(random(rows, 9, type), random(9, width + 3, type));
      check_staged(scores - max(scores, Over::EachRow));
    }
  }
}

TEST_P(Rows, SeveralOutputsInPiecesAreKeptApart) {
  for (const std::int64_t width : {4, 5, 9, 10, 11, 33}) {
    SCOPED_TRACE(width);
    const Twin x = random(is_interpreted() ? 1031 : 20011, width);
    const Twin total = sum(x, Over::EachRow);
    const std::vector<Twin> outputs = {
        beside({x, total, x * total}), x - total, total,
        beside({argmax(x, Over::EachRow), argmax(-1 * x, Over::EachRow)})};
    eval(outputs[0].array, outputs[1].array, outputs[2].array, outputs[3].array);
    for (const Twin& output : outputs) EXPECT_TRUE(matches(output.array, output.host));
  }
}

/// `whole` again, from slices that are each stored on their own.
Array restacked(const Array& whole, int axis) {
  std::vector<Array> slices = unstack(whole, axis);
  for (Array& slice : slices) slice = slice + 0;
  eval(slices);
  return stack(slices, axis);
}

TEST_P(Rows, ManyRowsOfThinPartsAreJoinedWithoutTests) {
  if (is_interpreted()) GTEST_SKIP() << "too large to interpret";
  const std::int64_t rows = effort(100003, 2000003);
  std::vector<std::int32_t> numbers(8 * rows);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Array joined = restacked(asarray(numbers, {rows, 8}, device()), 1);
  if (device().context().traits().simd_cores || rows > 1000000) {
    EXPECT_THAT(explain(joined), HasSubstr("row over"));
  }
  EXPECT_EQ(joined.to_vector<std::int32_t>(), numbers);
}

TEST_P(Rows, PlanesAreStackedAPixelAtATime) {
  if (is_interpreted()) GTEST_SKIP() << "too large to interpret";
  const Shape shape = {effort(301, 1501), 1003, 4};
  std::vector<std::uint8_t> bytes(graph::element_count(shape));
  for (std::uint32_t at = 0; at < bytes.size(); ++at) bytes[at] = at * 2654435761U >> 24;
  const Array image = restacked(asarray(bytes, shape, device()), 2);
  if (device().context().traits().simd_cores) {
    EXPECT_THAT(explain(image), HasSubstr(fmt::format("row over {} rows", shape[0] * shape[1])));
  }
  EXPECT_EQ(image.to_vector<std::uint8_t>(), bytes);
}

TEST(LoneConcatenation, OfRowsIsNotCutAlongThemThoughItIsSquare) {
  const Array part = zeros({256, 1024}, float32, device("check")) + 1;
  eval(part);
  EXPECT_THAT(explain(concat({part, 2 * part, 3 * part, 4 * part})), HasSubstr("cell over"));
}

TEST(StagedOutputs, StayWithinLocalMemoryWithoutRaces) {
  for (const auto& [lanes, local_bytes] : {std::pair{32, 48 << 10}, {4, 4 << 10}, {1, 4 << 10}}) {
    backend::Traits traits = check::default_traits();
    traits.subgroup_size = lanes;
    traits.local_memory_bytes = local_bytes;
    runtime::Context context("check", check::open_check(traits));
    for (const DType type : {uint8, int16, float32, int64}) {
      for (const auto& [count, width] : {std::pair{17, 1}, {32, 1}, {24, 2}, {18, 5}}) {
        if (lanes < 32 && width > 1) continue;
        SCOPED_TRACE(fmt::format("{} lanes, {} {} x {}", lanes, to_string(type), count, width));
        const Twin x =
            Twin::of(HostArray::whole_numbers({1031, width}, 0, 3, 1), type, Device(context));
        std::vector<Twin> parts = {x};
        while (std::ssize(parts) < count) parts.push_back(parts.back() + x);
        check_staged(beside(parts));
      }
    }
  }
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
  const int scale = effort(1, 4);
  for (const auto& [rows, width] :
       {std::pair{scale << 16, 1000}, {scale << 19, 100}, {scale << 22, 10}}) {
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
