// The families of expressions in Apache SystemDS's code generation tests, over dense operands.

#include <cmath>
#include <random>

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/manipulation.hpp>

#include "harness/devices.hpp"
#include "harness/plans.hpp"
#include "harness/twin.hpp"

namespace lanefuse::test {
namespace {

using Twins = std::vector<Twin>;

constexpr std::int64_t rows = 301;
constexpr std::int64_t width = 68;
constexpr std::int64_t classes = 4;

Twin rs(const Twin& x) { return sum(x, Over::EachRow); }
Twin cs(const Twin& x) { return sum(x, Over::EachColumn); }
Twin square(const Twin& x) { return x * x; }
Twin softmax(const Twin& x) {
  const Twin e = exp(x - max(x, Over::EachRow));
  return e / rs(e);
}

Twin either(const Twin& a, const Twin& b) {
  return each(logical_xor(a.array, b.array), a, b,
              [](double x, double y) { return (x != 0) != (y != 0); });
}

Twin common_bits(const Twin& a, const Twin& b) {
  return each(a.array.astype(int64) & b.array.astype(int64), a, b, [](double x, double y) {
    return static_cast<double>(static_cast<std::int64_t>(x) & static_cast<std::int64_t>(y));
  });
}

class Patterns : public OnEachDevice {
 protected:
  void SetUp() override {
    OnEachDevice::SetUp();
    if (IsSkipped()) return;
    for (Twin* matrix : {&x, &y, &z}) *matrix = random(rows, width);
    v = random(width, 1);
    side = random(width, classes);
    w = random(rows, 1);
    p = random(rows, classes + 1);
  }

  /// From 1/64 to 2 in steps of 1/64, so that sums and products are exact and ties are real.
  Twin random(std::int64_t height, std::int64_t columns) {
    HostArray host = HostArray::whole_numbers({height, columns}, 1, 128, ++seed_);
    for (double& element : host.elements) element /= 64;
    return Twin::of(host, widest_float(device()), device());
  }

  Twin sequence(std::int64_t count) {
    return {reshape(arange(count, widest_float(device()), device()), {count, 1}),
            HostArray::tabulate({count, 1}, [](const Position& at) { return at[0]; })};
  }

  /// The outputs are right, and `passes` kernels read x.
  void expect(int passes, const std::function<Twins()>& make, Caller caller = Caller::current()) {
    const Twins outputs = make();
    std::vector<Array> arrays;
    for (const Twin& output : outputs) arrays.push_back(output.array);
    const testing::ScopedTrace trace(caller.file_name(), static_cast<int>(caller.line()),
                                     explain(arrays));
    EXPECT_EQ(passes_over(x.array, arrays), passes);
    eval(arrays);
    for (const Twin& output : outputs)
      EXPECT_TRUE(matches(output.array, output.host, for_widest_float(device(), 1e-10)));
  }

  Twin x, y, z, v, side, w, p;

 private:
  unsigned seed_ = 0;
};

// The temporaries must be gone before planning, or they would count as held.
#define EXPECT_PASSES(passes, ...) expect(passes, [&] { return Twins{__VA_ARGS__}; })

TEST_P(Patterns, CellChainsAndBroadcasts) {
  EXPECT_PASSES(1, sigmoid(x));
  EXPECT_PASSES(1, 10 + floor(round(abs((x + y) * z))));
  EXPECT_PASSES(1, x * sum(y) + 1);
  EXPECT_PASSES(2, x / sum(x));
  EXPECT_PASSES(1, x * w + v.T());
  EXPECT_PASSES(1, x * ((x + 3) * w));
  EXPECT_PASSES(1, x + sequence(rows) * sequence(width).T());
  const Twin numbered = x + sequence(rows) * sequence(width).T();
  EXPECT_EQ(plan_of({numbered.array}).tasks.size(), 1) << "a sequence was stored";
  EXPECT_PASSES(0, (w < w.T()) + 7);
}

TEST_P(Patterns, CellBiasForEachChannel) {
  const Twin bias = random(4, 1);
  const auto spread = HostArray::tabulate(
      {1, width}, [&](const Position& at) { return bias.host.elements[at[1] / 17]; });
  const Twin per_column{reshape(broadcast_to(bias.array, {4, 17}), {1, width}), spread};
  EXPECT_PASSES(1, (x + per_column) * per_column);
}

TEST_P(Patterns, CellAggregates) {
  EXPECT_PASSES(1, sum(x * y * z));
  EXPECT_PASSES(1, sum(x + y + z));
  EXPECT_PASSES(1, matmul((x.columns(0, 1) + w).T(), x.columns(0, 1) + w));
  EXPECT_PASSES(1, sum(square(x + 7 * y)));
  EXPECT_PASSES(1, min(x - 7 * y), max(x - 7 * y));
  EXPECT_PASSES(1, min(2 * log(x), Over::EachColumn), cs(2 * log(x)));
  EXPECT_PASSES(1, prod(x / 8 + 0.875, Over::EachRow), prod(x / 8 + 0.875, Over::EachColumn));
}

TEST_P(Patterns, CellLogicAndDivision) {
  const Twin holed = Twin::of(((x > 1) / (x > 1) * x).host, widest_float(device()), device());
  EXPECT_PASSES(1, where(holed != holed, x * 0 + 7, holed));
  EXPECT_PASSES(1, (x * 10) % y, floor(x * 10 / y));
  EXPECT_PASSES(1, either(x > 1, y > 1), common_bits(x * 64, y * 64));
  EXPECT_PASSES(1, (x > 1) * y);
  EXPECT_PASSES(1, where(x > 1, y, z), where(x.number(1), x, y));
  EXPECT_PASSES(1, minimum(minimum(x, y), z));
}

TEST_P(Patterns, CellSharedSubexpressions) {
  const auto twice = [&](auto use) {
    const Twin a = 5 * (7 * x + 6) + 4;
    return use(a + 1, a + 2);
  };
  EXPECT_PASSES(1, twice([](const Twin& a, const Twin& b) { return a + b; }));
  EXPECT_PASSES(1, twice([](const Twin& a, const Twin& b) { return sum(a * b); }));
  EXPECT_PASSES(1, twice([](const Twin& a, const Twin& b) { return rs(a * b); }));
}

TEST_P(Patterns, MultiAggregates) {
  EXPECT_PASSES(1, min(x > 1), max(x > 1));
  EXPECT_PASSES(1, sum(x > 1), sum(square(x > 1)));
  EXPECT_PASSES(1, sum(x == 1), sum(x == 0.5));
  EXPECT_PASSES(1, sum(x * y), sum(square(x)), sum(square(y)));
  EXPECT_PASSES(1, sum(w * x), sum(y * z), sum(x * y * z));
  EXPECT_PASSES(1, min(x), max(x), sum(x));
  x = random(5000, 1);
  y = random(5000, 1);
  EXPECT_PASSES(1, matmul(x.T(), x), matmul(x.T(), y), matmul(y.T(), y));
}

TEST_P(Patterns, RowChains) {
  EXPECT_PASSES(1, matmul(x.T(), matmul(x, 3 * v)));
  EXPECT_PASSES(1, matmul(x.T(), 3 * matmul(x, v)));
  EXPECT_PASSES(1, matmul(x.T(), p.columns(0, 1) + 2 - w * matmul(x, v)));
  EXPECT_PASSES(1, matmul(x.T(), w * (1 - w) * matmul(x, v)));
  EXPECT_PASSES(1, matmul(x.T(), matmul(x, v) - w));
  EXPECT_PASSES(1, matmul(x.T(), p.columns(1, 2) - w));
  EXPECT_PASSES(1, w - matmul(x, v));
  EXPECT_PASSES(1, matmul(x.T(), matmul(x, side)));
  EXPECT_PASSES(1, matmul(x.T(), p.columns(0, classes) * matmul(x, side)));
  EXPECT_PASSES(1, matmul(p.T(), x));
}

TEST_P(Patterns, RowLogisticRegressionAndSvm) {
  expect(1, [&] {
    const Twin chances = p.columns(0, classes);
    const Twin q = chances * matmul(x, side);
    return Twins{matmul(x.T(), q - chances * rs(q))};
  });
  EXPECT_PASSES(1, matmul(x.T(), p.columns(0, classes) - (floor(w * 2) == sequence(classes).T())));
  expect(1, [&] {
    const Twin out = maximum(w.number(0), 1 - (w - 1) * matmul(x, v) / 32);
    return Twins{sum(square(out)) / 2, matmul(x.T(), out * (w - 1))};
  });
}

TEST_P(Patterns, RowKMeans) {
  const auto nearest = [&] {
    const Twin distances = -2 * matmul(x, side) + rs(square(side.T())).T();
    return distances <= min(distances, Over::EachRow);
  };
  expect(1, [&] {
    const Twin is_nearest = nearest();
    const Twin shares = is_nearest / rs(is_nearest);
    return Twins{matmul(shares.T(), x), cs(shares)};
  });
  expect(1, [&] {
    const Twin shares = nearest() + 0.5;
    return Twins{matmul(shares.T(), x) / cs(shares).T()};
  });
  EXPECT_PASSES(1, rs(cumulative_sum(nearest()) == 0));
}

TEST_P(Patterns, RowSoftmax) {
  EXPECT_PASSES(1, softmax(x));
  expect(1, [&] {
    const Twin out = softmax(x);
    return Twins{out * y - out * rs(out * y)};
  });
  expect(1, [&] {
    const Twin shifted = x - argmax(x, Over::EachRow) - 3;
    return Twins{shifted / rs(shifted)};
  });
}

TEST_P(Patterns, RowNormalisation) {
  const std::vector<std::function<Twin(const Twin&)>> uses = {
      cs, [](const Twin& share) { return sum(share); },
      [](const Twin& share) { return share > 0.02; },
      [](const Twin& share) { return sigmoid(share); },
      [](const Twin& share) { return either(share > 0.01, share > 0.02); },
      // A share may be a whole number of thousandths, which rounding must not decide about.
      [](const Twin& share) { return common_bits(share * 1000 + 0x1p-15, share.number(5)); },
      [](const Twin& share) { return share * (share - 1); },
      [](const Twin& share) { return 1 / (1 - share); },
      [](const Twin& share) { return share / rs(share); }};
  for (const auto& use : uses) EXPECT_PASSES(1, use(x / rs(x)));
  EXPECT_PASSES(1, x / rs(x != 1));
}

TEST_P(Patterns, RowComparisons) {
  const auto mean = [&] { return floor(rs(x)) / 64; };
  EXPECT_PASSES(1, cs(x < mean()), cs(x <= mean()), cs(x > mean()));
  EXPECT_PASSES(1, cs(x >= mean()), cs(x == mean()), cs(x != mean()));
}

TEST_P(Patterns, RowAggregates) {
  EXPECT_PASSES(1, rs(x) + rs(y));
  EXPECT_PASSES(1, x.columns(0, 1) - rs(x));
  EXPECT_PASSES(1, sum(min(x, Over::EachRow)));
  EXPECT_PASSES(1, sum(x + var(x, Over::EachRow)));
  EXPECT_PASSES(1, x / rs(minimum(minimum(x, y), z)));
  EXPECT_PASSES(1, x * rs(y * v.T()) * x);
  EXPECT_PASSES(1, abs(x) * y + rs(x * v.T()));
  EXPECT_PASSES(1, (7 + x + x - 7 + (square(x) <= 2)) / (max(x, Over::EachRow) + 0.5));
}

TEST_P(Patterns, RowConcatenation) {
  EXPECT_PASSES(1, beside({matmul(x, v), w * 0}));
  expect(1, [&] {
    const Twin both = beside({matmul(x, v), w * 0 + 7});
    return Twins{both - max(both, Over::EachRow)};
  });
  EXPECT_PASSES(1, beside({x / rs(x), y, z}));
  EXPECT_PASSES(1, cs(beside({x / rs(x), rs(y)})));
}

TEST_P(Patterns, RowCentringThenPooling) {
  EXPECT_PASSES(1, max_pool(x - mean(x, Over::EachRow), 3));
}

TEST_P(Patterns, OuterOverDenseOperands) {
  const Twin left = random(rows, 10);
  const Twin right = random(width, 10);
  const auto model = [&] { return matmul(left, right.T()); };
  EXPECT_PASSES(1, sum(x * log(model() + 1e-6)));
  EXPECT_PASSES(1, x / (model() + 1e-6));
  EXPECT_PASSES(1, matmul(x / model(), right));
  EXPECT_PASSES(1, matmul(left.T(), x / (model() + 1e-6)));
  EXPECT_PASSES(1, matmul(left.T(), x / (model() + 1e-6)).T());
  EXPECT_PASSES(1, matmul((x != 1) * (model() + 1e-6), right));
  EXPECT_PASSES(1, x * sigmoid(model()));
  EXPECT_PASSES(1, x + 1 / model());
  const Twin stored_across = random(10, width);
  EXPECT_PASSES(1, sum(x * log(matmul(left, stored_across))));
}

TEST_P(Patterns, Mixed) {
  const Twin left = random(rows, 10);
  const Twin right = random(width, 10);
  const auto model = [&] { return matmul(left, right.T()); };
  EXPECT_PASSES(1, sum((x != 1) * square(model() - x)));
  EXPECT_PASSES(1, matmul((x != 1) * (model() - x), right) + left);
  EXPECT_PASSES(1, sum(y + x * model()));
  expect(1, [&] {
    const Twin costly = exp(sigmoid(log(x + y)));
    return Twins{sum(costly), cs(costly * z)};
  });
  EXPECT_PASSES(
      1,
      sum(square(rs((x != 1) * (x - (rs(square(left)) + rs(square(right)).T() - 2 * model()))))));
}

TEST_P(Patterns, ConcatenationOfAnyWidths) {
  constexpr std::int64_t height = 259;
  const std::vector<std::int64_t> widths = {0, 1, 31, 257, 5000};
  for (const std::int64_t left : widths) {
    for (const std::int64_t right : widths) {
      if (is_interpreted() && left + right > 300) continue;
      SCOPED_TRACE(testing::Message() << left << " and " << right);
      x = random(height, left);
      y = random(height, right);
      expect(left > 0 ? 1 : 0, [&] {
        const Twin joined = beside({2 * x, rs(x), y});
        return Twins{joined / (rs(joined) + 1)};
      });
    }
  }
}

LANEFUSE_ON_EACH_DEVICE(Patterns);

}  // namespace
}  // namespace lanefuse::test
