#include "devices/vc4/compiler/on_emulator.hpp"
#include "lang/vectors.hpp"
#include "support/bit_types.hpp"

namespace lanefuse::test {
namespace {

using namespace lang;

constexpr int trips = 20;

/// One trip of a loop, which may load and store vectors by their number.
class Rows {
 public:
  Rows(Expr in, Expr other, Expr out, Expr spacing, Expr y)
      : in(in), other(other), out(out), spacing(spacing), y(y), sum_(constant(uint32, 0)) {}

  void add(ir::Type type, Expr base, Expr vector) {
    const Expr loaded = load(type, advance(base, vector * type.lanes, type.element));
    const DType bits = unsigned_of_size(itemsize(type.element));
    const Expr lanes = cast({uint32, type.lanes}, bitcast({bits, type.lanes}, loaded));
    sum_ = splat(sum_, 16) * 3 + resize(lanes, 16);
  }
  void finish() const { store(advance(out, y * 16, uint32), sum_); }

  const Expr in, other, out, spacing, y;

 private:
  Expr sum_;
};

/// How many transfers a trip takes to load what `body` asks for.
double transfers(FunctionRef<void(Rows&)> body, int spacing = 0) {
  const ir::Function kernel = record_kernel([&] {
    const Expr in = buffer_parameter("in");
    const Expr other = buffer_parameter("other");
    const Expr out = buffer_parameter("out");
    const Expr apart = number_parameter("spacing");
    for_(0, number_parameter("trips"), 1, [&](Expr y) {
      Rows rows(in, other, out, apart, y);
      body(rows);
      rows.finish();
    });
  });
  const Trial trial = {
      kernel, {}, {noise(1 << 17), noise(1 << 12), Bytes(1 << 12), number(spacing), number(trips)}};
  return static_cast<double>(run_checked(trial, {"tmu-loads"}).dma_loads) / trips;
}

const ir::Type floats = {float32, 16};

TEST(CombineLoads, TakesEveryTypeAndLength) {
  for (const DType element : {int8, uint8, int16, uint16, int32, uint32, float32}) {
    for (const int lanes : {2, 3, 4, 8, 16}) {
      const auto body = [&](Rows& rows) {
        for (const int row : {7, 0, 14}) rows.add({element, lanes}, rows.in, rows.y + row);
      };
      EXPECT_EQ(transfers(body), 1) << element << lanes;
    }
  }
}

TEST(CombineLoads, TakesSeveralGroupsAndTypesInOneBlock) {
  const auto body = [](Rows& rows) {
    for (const int row : {0, 1, 2}) {
      rows.add(floats, rows.in, rows.y + row);
      rows.add({uint8, 8}, rows.in, rows.y + 5 * row);
      rows.add(floats, rows.in, rows.y + 100 + 9 * row);
      rows.add(floats, rows.other, rows.y + row);
    }
  };
  EXPECT_EQ(transfers(body), 4);
}

TEST(CombineLoads, GuardsSpacingThatOnlyTheLaunchKnows) {
  const auto body = [](Rows& rows) {
    for (const int row : {0, 1, 2}) rows.add(floats, rows.in, rows.y + 100 + rows.spacing * row);
  };
  // 127 vectors are the most that the pitch holds, unless it is a power of two.
  for (const int spacing : {0, 1, 50, 127, 128, 512})
    EXPECT_EQ(transfers(body, spacing), 1) << spacing;
  for (const int spacing : {129, 800, -3}) EXPECT_EQ(transfers(body, spacing), 3) << spacing;
}

TEST(CombineLoads, SplitsWhatOneTransferCannotHold) {
  const double count = transfers([](Rows& rows) {
    for (int row = 0; row < 20; ++row) rows.add(floats, rows.in, rows.y + 2 * row);
  });
  EXPECT_GE(count, 2);
  EXPECT_LE(count, 7);
}

TEST(CombineLoads, LeavesOtherBasesUnevenRowsAndLongPitches) {
  const auto two_bases = [](Rows& rows) {
    rows.add(floats, rows.in, rows.y);
    rows.add(floats, rows.other, rows.y + 1);
  };
  EXPECT_EQ(transfers(two_bases), 2);
  for (const std::array<int, 3> places : {std::array{0, 1, 3}, {0, 200, 400}}) {
    const auto body = [&](Rows& rows) {
      for (const int row : places) rows.add(floats, rows.in, rows.y + row);
    };
    EXPECT_EQ(transfers(body), 3);
  }
}

TEST(CombineLoads, StopsAtWhatMayChangeTheRows) {
  const auto with_between = [](FunctionRef<void(Rows&)> between) {
    return transfers([&](Rows& rows) {
      rows.add(floats, rows.in, rows.y);
      between(rows);
      rows.add(floats, rows.in, rows.y + 1);
    });
  };
  const auto store_to = [](Expr base, Expr y) { store(advance(base, y * 16 + 17, int32), y); };
  EXPECT_EQ(with_between([&](Rows& rows) { store_to(rows.other, rows.y); }), 1);
  EXPECT_EQ(with_between([&](Rows& rows) { store_to(rows.in, rows.y); }), 2);
  EXPECT_EQ(with_between([&](Rows& rows) { if_(rows.y > 3, [&] { store_to(rows.in, rows.y); }); }),
            2);
  EXPECT_GE(with_between([](Rows&) { barrier(); }), 2);
}

}  // namespace
}  // namespace lanefuse::test
