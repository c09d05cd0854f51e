// Kernel, Buffer and the shape of a launch.

#include <span>
#include <thread>

#include <lanefuse/system.hpp>

#include "lang/common.hpp"

namespace lanefuse::test {
namespace {

using Launches = OnEachDevice;
LANEFUSE_ON_EACH_DEVICE(Launches);

auto make_increment() {
  return Kernel("increment", [](Ptr<int> out) { out[global_id()] += 1; });
}

TEST_P(Launches, ExactlyTheGlobalItemsRun) {
  const Kernel increment = make_increment();
  const int width = traits(device()).subgroup_size;
  for (const int size : {0, 1, width - 1, width, width + 1, 257, 1031}) {
    const Buffer<int> out(device(), 1100);
    increment.launch(device(), {.global = {size}}, out);
    increment.launch(device(), {.global = {size}, .local = {7}, .offset = {0}}, out);
    EXPECT_EQ(out.to_vector(), tabulate<int>(1100, [&](int i) { return i < size ? 2 : 0; }));
  }
}

TEST_P(Launches, IdsFollowTheGridInThreeDimensions) {
  const Kernel kernel("ids", [](Ptr<Vec<int, 8>> out) {
    Int item;
    for (int d = 2; d >= 0; --d) item = item * global_size(d) + global_id(d) - global_offset(d);
    for (int d = 0; d < 3; ++d) {
      out[3 * item + d] = Val<Vec<int, 8>>(global_id(d), local_id(d), group_id(d), local_size(d),
                                           group_count(d), lane_id(), subgroup_id(), 1);
    }
  });
  const std::array global = {7, 5, 4};
  const std::array local = {3, 4, 3};
  const std::array offset = {100, 0, 9};
  const Buffer<Vec<int, 8>> out(device(), 3 * 7 * 5 * 4);
  kernel.launch(
      device(),
      {.global = {7U, std::size_t{5}, std::int8_t{4}}, .local = {3, 4, 3}, .offset = {100, 0, 9}},
      out);
  const int width = traits(device()).subgroup_size;
  EXPECT_EQ(out.to_vector(), (tabulate<Vec<int, 8>>(3 * 7 * 5 * 4, [&](int at) {
              const int d = at % 3;
              const std::array id = {at / 3 % 7, at / 21 % 5, at / 105};
              const int index = id[0] % 3 + 3 * (id[1] % 4 + 4 * (id[2] % 3));
              return Vec<int, 8>{offset[d] + id[d],
                                 id[d] % local[d],
                                 id[d] / local[d],
                                 local[d],
                                 (global[d] - 1) / local[d] + 1,
                                 index % width,
                                 index / width,
                                 1};
            })));
}

TEST_P(Launches, AnyDimensionMayHaveManyGroups) {
  const Kernel kernel("tall", [](Ptr<int> out) {
    out[global_id(1) + global_id(2)] += group_id(1) + group_id(2) + group_count(1) * group_count(2);
  });
  const int size = 65535 + 40;
  const Buffer<int> out(device(), size);
  kernel.launch(device(), {.global = {1, size}, .local = {1, 1}}, out);
  kernel.launch(device(), {.global = {1, 1, size}, .local = {1, 1, 1}}, out);
  kernel.launch(device(), {.global = {1, 1, size}}, Buffer<int>(device(), size));
  EXPECT_TRUE(out.to_vector() == tabulate<int>(size, [&](int i) { return 2 * (i + size); }));
}

TEST_P(Launches, IdsBeyond32BitsNeedAWideGlobalId) {
  const std::int64_t far = std::int64_t{1} << 33;
  const Kernel wide("wide", [&](Ptr<std::int64_t> out) {
    const Long i = global_id<std::int64_t>();
    out[i - far] = i;
  });
  const Buffer<std::int64_t> out(device(), 2);
  const auto launch_far = [&] { wide.launch(device(), {.global = 2, .offset = far}, out); };
  if (GetParam() == "vc4-sim") {
    expect_error<InvalidArgument>(launch_far, {"2^31 ids"});
  } else {
    launch_far();
    EXPECT_THAT(out.to_vector(), ElementsAre(far, far + 1));
  }

  const Buffer<int> none(device(), 0);
  expect_error<InvalidArgument>(
      [&] { make_increment().launch(device(), {.global = far}, none); },
      {"launch_test.cpp:", "'increment'", "global_id<int64_t>", "8589934591"});
  expect_error<InvalidArgument>(
      [&] { make_increment().launch(device(), {.global = 2, .offset = 0x7fffffff}, none); },
      {"2147483648"});
  const Kernel by_groups("by_groups", [](Ptr<int> p) { p[group_id() * 64 + local_id()] = 1; });
  expect_error<InvalidArgument>(
      [&] { by_groups.launch(device(), {.global = far, .local = 64}, none); },
      {"global_id<int64_t>"});
}

TEST_P(Launches, ABadGridIsRefused) {
  const Kernel kernel("idle", [] {});
  const auto refused = [&](const LaunchOptions& options, const std::string& reason) {
    expect_error<InvalidArgument>([&] { kernel.launch(device(), options); }, {"'idle'", reason});
  };
  refused({}, ".global");
  refused({.global = {4, -1}}, ".global is -1 in dimension 1");
  refused({.global = ~std::uint64_t{0}}, "2^61");
  refused({.global = 4, .local = 0}, ".local is 0");
  refused({.global = 4, .local = {2, 2}}, ".local has 2 dimensions");
  refused({.global = 4, .offset = -2}, ".offset is -2");
  refused({.global = {4, 4}, .local = {1LL << 40, 1LL << 40}}, "more than");
  const Kernel fixed("fixed", [] {}, {.group_size = {8, 2}});
  expect_error<InvalidArgument>([&] { fixed.launch(device(), {.global = 8, .local = 8}); },
                                {"requires 8 x 2 x 1"});
}

TEST_P(Launches, ScalarArgumentsKeepTheirValuesOrAreRefused) {
  LANEFUSE_NEEDS_FLOAT64();
  const Kernel kernel(
      "scalars",
      [](Bool flag, Val<std::int8_t> small, Double real, Val<Half> half, ULong large,
         Ptr<double> out) { out[0] = select(flag, small + real, 0) + half + (large >> 60); },
      {.parameter_names = {"flag", "small", "real", "half", "large", "out"}});
  const Buffer<double> out(device(), 1);
  kernel.launch(device(), {.global = 1}, true, -128L, 0.125f, 2, ~0ULL, out);
  EXPECT_THAT(out.to_vector(), ElementsAre(-128 + 0.125 + 2 + 15));
  expect_error<OverflowError>(
      [&] { kernel.launch(device(), {.global = 1}, true, 128, 0, 0, 0, out); },
      {"launch_test.cpp:", "128", "'small'", "int8"});
  expect_error<OverflowError>(
      [&] { kernel.launch(device(), {.global = 1}, true, 0, 0, 0, -1, out); },
      {"-1", "'large'", "uint64"});
  expect_error<OverflowError>(
      [&] { kernel.launch(device(), {.global = 1}, true, 0, 0, 1e6, 0, out); },
      {"'half'", "float16"});
}

TEST_P(Launches, ABufferOfAnotherDeviceIsRefused) {
  if (GetParam() == "check") GTEST_SKIP() << "check is the other device";
  const Buffer<int> foreign(lanefuse::device("check"), 4);
  expect_error<InvalidArgument>([&] { make_increment().launch(device(), {.global = 4}, foreign); },
                                {"'arg0' is on check"});
}

TEST_P(Launches, PrepareCompilesAheadOfTheLaunch) {
  const Kernel kernel("prepared", [](Ptr<int> out) { *out = 12345; });
  const Stats before = stats(device());
  kernel.prepare(device());
  EXPECT_EQ(stats(device()).compilations, before.compilations + 1);
  kernel.launch(device(), {.global = 1}, Buffer<int>(device(), 1));
  EXPECT_EQ(stats(device()).compilations, before.compilations + 1);
  EXPECT_EQ(stats(device()).launches, before.launches + 1);
}

TEST_P(Launches, ThreadsRecordAndLaunchAtOnce) {
  const Kernel shared = make_increment();
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&, t] {
      const Kernel own("own", [&](Ptr<Ptr<int>> lists) { lists[0][global_id()] += t; });
      for (int round = 0; round < 50; ++round) {
        const Buffer<int> out(device(), 100);
        shared.launch(device(), {.global = 100}, out);
        own.launch(device(), {.global = 100}, {out});
        EXPECT_THAT(out.to_vector(), Each(t + 1));
      }
    });
  }
}

TEST_P(Launches, NewBuffersAreZeroedAndCopiesShareStorage) {
  (void)Buffer<int>(device(), {9, 9, 9, 9, 9});
  const std::int64_t pooled = stats(device()).pooled_bytes;
  const Buffer<int> whole(device(), 5);
  ASSERT_LT(stats(device()).pooled_bytes, pooled);
  Buffer<int> copy = whole;
  copy = copy.slice(1, 3);
  copy.write(std::array{1, 2, 3});
  make_increment().launch(device(), {.global = 2}, copy.slice(1, 2));
  std::array<int, 5> read = {};
  whole.read(std::span(read));
  EXPECT_THAT(read, ElementsAre(0, 1, 3, 4, 0));
  EXPECT_EQ(copy.size(), 3);
  EXPECT_THAT(whole.slice(5, 0).to_vector(), testing::IsEmpty());
  EXPECT_THAT(Buffer(device(), std::vector{true, false}).to_vector(), ElementsAre(true, false));
}

TEST_P(Launches, BuffersRefuseBadSizes) {
  const Buffer<int> buffer(device(), 5);
  expect_error<IndexError>([&] { (void)buffer.slice(3, 3); }, {"3 elements from 3", "5"});
  expect_error<IndexError>([&] { (void)buffer.slice(-1, 1); }, {"-1"});
  expect_error<ShapeError>([&] { buffer.write(std::vector{1, 2}); }, {"write", "2", "5"});
  expect_error<ShapeError>([&] { buffer.read(std::vector<int>(6)); }, {"read", "6", "5"});
  expect_error<InvalidArgument>([&] { Buffer<int>(device(), -3); }, {"-3"});
  expect_error<OutOfMemory>([&] { Buffer<int>(device(), ~std::uint64_t{0}); }, {"more than"});
  expect_error<OutOfMemory>([&] { Buffer<int>(device(), 1LL << 46); }, {device().name()});
  EXPECT_THAT(Buffer<int>(device(), 2).to_vector(), ElementsAre(0, 0));
}

TEST_P(Launches, BorrowedMemoryIsWorkedOnInPlace) {
  const Buffer<int> owner(device(), {1, 2, 3});
  if (GetParam() == "opencl") {
    int host = 0;
    expect_error<InvalidArgument>([&] { (void)owner.native_handle(); }, {"no addresses"});
    return expect_error<InvalidArgument>([&] { Buffer<int>::borrow(device(), &host, 1); },
                                         {"copy"});
  }
  int* address = static_cast<int*>(owner.native_handle());
  EXPECT_EQ(owner.slice(1, 2).native_handle(), address + 1);
  const std::int64_t in_use = stats(device()).bytes_in_use;
  make_increment().launch(device(), {.global = 2}, Buffer<int>::borrow(device(), address + 1, 2));
  EXPECT_THAT(owner.to_vector(), ElementsAre(1, 3, 4));
  EXPECT_EQ(stats(device()).bytes_in_use, in_use);
  expect_error<InvalidArgument>([&] { Buffer<int>::borrow(device(), nullptr, 2); }, {"null"});
  expect_error<InvalidArgument>(
      [&] {
        Buffer<Vec<int, 2>>::borrow(device(), reinterpret_cast<Vec<int, 2>*>(address + 1), 1);
      },
      {"aligned"});
}

}  // namespace
}  // namespace lanefuse::test
