#include <utility>

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduction.hpp>

#include "fusion/device_state.hpp"
#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/plans.hpp"
#include "harness/twin.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Planner : public OnEachDevice {
 protected:
  /// Only for planning.
  Array large(const Shape& shape) {
    const std::vector<float> zeros(graph::element_count(shape));
    return asarray(zeros, shape, device());
  }

  Twin random(std::int64_t rows, std::int64_t columns) {
    return Twin::of(HostArray::whole_numbers({rows, columns}, -4, 4, ++seed_), float32, device());
  }

  std::int64_t plans_made() {
    return device().context().attachment<fusion::DeviceState>().plans.plans_made();
  }

 private:
  unsigned seed_ = 0;
};

Array costly(Array x) {
  for (int round = 0; round < 8; ++round) x = tanh(exp(x));
  return x;
}

/// The second kernel needs all of the first, and both need `shared`.
Array centred(const Array& shared) { return shared - sum(shared); }

TEST_P(Planner, ACheapSharedValueIsRecomputed) {
  const Array x = large({1 << 23});
  EXPECT_EQ(passes_over(x, {centred(x + 1)}), 2);
}

TEST_P(Planner, ACostlySharedValueIsStored) {
  const Array x = large({1 << 23});
  const Array result = centred(costly(x));
  EXPECT_EQ(passes_over(x, {result}), 1);
}

TEST_P(Planner, AValueOfManyInputsIsStored) {
  const Array x = large({1 << 22});
  Array total = x;
  for (int more = 0; more < 7; ++more) total += large({1 << 22});
  const Array result = centred(std::exchange(total, {}));
  EXPECT_EQ(passes_over(x, {result}), 1);
}

TEST_P(Planner, ACostlyBroadcastValueIsComputedOnce) {
  const Array x = large({4096, 2048});
  const Array v = large({2048});
  const Array with_costly = x * costly(v);
  const Array with_cheap = x * (v + 1);
  EXPECT_EQ(plan_of({with_costly}).tasks.size(), 2);
  // An addition is cheap only where arithmetic outruns memory, as it does not on a few scalar
  // cores.
  const backend::Traits& traits = device().context().traits();
  if (traits.operations_per_second < traits.bytes_per_second) return;
  EXPECT_EQ(plan_of({with_cheap}).tasks.size(), 1);
}

TEST_P(Planner, AStoredValueKeepsTheOrderOfItsInputs) {
  const auto results = [](const Array& x) {
    const Array shared = costly(x.T());
    return std::vector{shared.T() + 1, flip(shared, 0).T() / sum(shared)};
  };
  const std::string plan = explain(results(large({1000, 2000})));
  EXPECT_THAT(plan, HasSubstr("float32(2000, 1000)"));
  EXPECT_THAT(plan, testing::Not(HasSubstr("tiled")));
}

TEST_P(Planner, ValuesStoredInAnotherOrderAreReadBackRightly) {
  const HostArray host = HostArray::whole_numbers({3, 4, 5}, -4, 4);
  const ScopedOptions each_stored({.fusion = false});
  const Array x = permute_dims(host.upload(float32, device()), {2, 0, 1});
  const Array result = flip(reshape(x * x + x, {15, 4}), 1) + 1;
  EXPECT_TRUE(matches(result, HostArray::tabulate({15, 4}, [&](const Position& p) {
                        const double element = host.at({p[0] % 3, 3 - p[1], p[0] / 3});
                        return element * element + element + 1;
                      })));
}

TEST_P(Planner, TheStackedStatesOfARecurrenceTakeLinearWork) {
  constexpr int count = 300;
  std::vector<Array> states = {large({8})};
  for (const Array& input : unstack(large({count, 8})))
    states.push_back(tanh(states.back() + input));
  const Array stacked = stack(std::exchange(states, {}));
  std::size_t steps = 0;
  for (const fusion::Task& task : plan_of({stacked}).tasks) {
    for (const templates::Instance& launch : task.launches) steps += launch.kernel.main.size();
  }
  EXPECT_LT(steps, 20 * count);
}

TEST_P(Planner, ALoopPlansOnceWhateverItsValues) {
  std::int64_t after_first = 0;
  for (int k = 1; k <= 5; ++k) {
    const Twin x = random(40, 9);
    const Twin result = sum((x + k) * max(x, Over::EachRow), Over::EachColumn);
    EXPECT_TRUE(matches(result.array, result.host));
    if (k == 1) after_first = plans_made();
  }
  EXPECT_EQ(plans_made(), after_first);
}

TEST_P(Planner, APlanIsNotReusedForOtherLayoutsOrSharing) {
  const Twin a = random(12, 12);
  const Twin b = random(12, 12);
  for (const Twin& other : {b, a, a.T(), b.T()}) {
    const Twin result = a * 3 - other;
    EXPECT_TRUE(matches(result.array, result.host));
  }
  for (const std::int64_t first : {0, 1, 4}) {
    const Twin result = (a + 1).columns(first, first + 4) + b.columns(first, first + 4);
    EXPECT_TRUE(matches(result.array, result.host));
  }
}

TEST_P(Planner, APlanThatOverwritesIsNotReusedOnAHeldArray) {
  constexpr std::int64_t count = 1 << 18;
  for (const bool is_held : {false, true}) {
    Array x = asarray(std::vector(count, 1.0F), device());
    const Array view = is_held ? x[Slice{0, 1}] : Array();
    x = x + 1;
    EXPECT_EQ(x[7].item<float>(), 2);
    eval(x);
    if (is_held) {
      EXPECT_EQ(view.item<float>(), 1);
    }
  }
}

TEST_P(Planner, ExplainNamesTheTemplateAndWhyARowKernelStopped) {
  const Array x = large({20000, 100});
  const Array shares = x / sum(x, {.axes = 1, .keepdims = true});
  EXPECT_THAT(explain(shares), ContainsRegex("1 kernel.*row over 20000 rows of 100.*16.0 MB"));
  EXPECT_THAT(explain(argmax(shares, {.axes = 0})), HasSubstr("must see the rows in order"));
}

TEST_P(Planner, ExplainDrawsKernelsBetweenTheirArrays) {
  const Array x = large({20000, 100});
  const std::string dot = explain(x - sum(x), {.format = ExplainFormat::Graphviz});
  EXPECT_THAT(dot, ContainsRegex("^digraph plan \\{\n.*\\}\n$"));
  EXPECT_THAT(dot, ContainsRegex("kernel1 -> (array[0-9]+);.*array[0-9]+ -> kernel2;"));
  EXPECT_THAT(dot, HasSubstr("[label=\"float32(20000, 100)\"]"));
  EXPECT_THAT(dot, HasSubstr("separate because it needs the finished sum"));
}

LANEFUSE_ON_EACH_DEVICE(Planner);

}  // namespace
}  // namespace lanefuse::test
