#include <array>
#include <chrono>

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/exchange.hpp>
#include <lanefuse/interop.hpp>
#include <lanefuse/interruption.hpp>
#include <lanefuse/reduction.hpp>
#include <lanefuse/sparse.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {
namespace {

using testing::ElementsAre;

class Exchange : public OnEachDevice {
 protected:
  [[nodiscard]] bool has_addresses() const { return device().context().traits().has_addresses; }
};

TEST_P(Exchange, CopiesStridedElementsFromTheHost) {
  std::array<std::int16_t, 6> host = {1, 2, 3, 4, 5, 6};
  const auto read = [&](int first, const Shape& shape, std::vector<std::int64_t> strides) {
    const Strided memory{&host[first], int16, shape, std::move(strides)};
    return asarray(memory, device(), int32).to_vector<int>();
  };
  EXPECT_THAT(read(0, {2, 3}, {}), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(read(0, {3, 2}, {1, 3}), ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(read(5, {2, 3}, {0, -2}), ElementsAre(6, 4, 2, 6, 4, 2));
  expect_error<ShapeError>([&] { read(0, {2, 3}, {1}); }, {"needs 2 strides"});
  expect_error<InvalidArgument>([&] { asarray(Strided{.shape = {2}}, device()); }, {"null"});
}

TEST_P(Exchange, ReadsBytesIntoRoomOfTheRightSize) {
  const Array x = asarray(std::vector<Scalar>{1, 2.5, true}, {3}, device());
  std::array<float, 3> host = {};
  const std::span bytes = std::as_writable_bytes(std::span(host));
  read_bytes(x * 2, bytes);
  EXPECT_THAT(host, ElementsAre(2, 5, 2));
  expect_error<ShapeError>([&] { read_bytes(x, bytes.first(8)); }, {"12 bytes"});
}

TEST_P(Exchange, BorrowsMemoryAndKeepsItsOwnerForAsLongAsItIsNeeded) {
  const Buffer<float> buffer(device(), {1, 2, 3, 4});
  if (!has_addresses()) {
    return expect_error<InvalidArgument>([&] { share(asarray(buffer)); }, {"no addresses"});
  }
  auto owner = std::make_shared<int>();
  const std::weak_ptr<int> watcher = owner;
  float* last = static_cast<float*>(buffer.native_handle()) + 3;
  Array lent = borrow(Strided{last, float32, {2}, {-2}, std::move(owner)}, device());
  EXPECT_EQ(share(lent).data, last);
  const Array copy = owned(lent);
  buffer.write({5, 6, 7, 8});
  EXPECT_THAT(lent.to_vector<float>(), ElementsAre(8, 6));
  EXPECT_THAT(copy.to_vector<float>(), ElementsAre(4, 2));
  EXPECT_FALSE(watcher.expired());
  lent = Array();
  device().synchronize();
  EXPECT_TRUE(watcher.expired());
}

TEST_P(Exchange, OwnedSparseMatricesLetGoOfBorrowedValues) {
  const Buffer<float> buffer(device(), {1, 2});
  const Array diagonal = eye(2, device()).to_csr();
  const Array copied = owned(with_values(diagonal, borrow(buffer)));
  const Array computed = owned(diagonal * borrow(buffer));
  buffer.write({5, 6});
  for (const Array& matrix : {copied, computed}) {
    EXPECT_TRUE(matrix.is_sparse());
    EXPECT_THAT(matrix.to_vector<float>(), ElementsAre(1, 0, 0, 2));
  }
}

TEST_P(Exchange, SharedMemoryIsNotReusedInPlace) {
  if (!has_addresses()) GTEST_SKIP() << "the device's memory has no addresses";
  Array x = arange(1 << 18, float32, device()) + 1;
  const Strided shared = share(x);
  x = x + 1;
  EXPECT_NE(share(x).data, shared.data);
  EXPECT_EQ(borrow(shared, device())[-1].item<float>(), 1 << 18);
}

TEST_P(Exchange, TracesAMonoidOnceForEachType) {
  int traces = 0;
  const Monoid add(std::vector<Scalar>{0}, [&](Monoid::Parts a, Monoid::Parts b) {
    ++traces;
    return std::vector{a[0] + b[0]};
  });
  for (const DType type : {int32, float32, int32}) {
    EXPECT_EQ(reduce(arange(5, type, device()), add).item<int>(), 10);
  }
  EXPECT_EQ(traces, 2);
}

TEST_P(Exchange, InterruptedWorkLeavesItsArraysIntact) {
  const Array x = arange(100, int32, device());
  Array total;
  const auto work_for_a_minute = [&] {
    const ScopedInterruption stop([] { return true; });
    const auto end = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    while (std::chrono::steady_clock::now() < end) {
      total = sum(x * 2, {.dtype = int32});
      eval(total);
    }
  };
  expect_error<Interrupted>(work_for_a_minute, {"interrupted"});
  EXPECT_EQ(total.item<int>(), 9900);
}

LANEFUSE_ON_EACH_DEVICE(Exchange);

}  // namespace
}  // namespace lanefuse::test
