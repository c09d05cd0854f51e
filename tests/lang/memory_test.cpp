// Pointers, local memory, atomics, subgroups and printing.

#include <list>
#include <numeric>

#include <lanefuse/system.hpp>

#include "lang/common.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {
namespace {

using KernelMemory = OnEachDevice;
LANEFUSE_ON_EACH_DEVICE(KernelMemory);

TEST_P(KernelMemory, ANamedElementIsLoadedAtThatPoint) {
  const Kernel kernel("elements", [](Ptr<int> p) {
    auto first = p[0];
    p[0] = p[1];
    p[1] = first;
    first = 7;
    first += 1;
    p[2] += first;
    p[3]++;
    p[4] = p[5] = 9;
  });
  const Buffer<int> values(device(), {1, 2, 3, 4, 5, 6});
  kernel.launch(device(), {.global = 1}, values);
  EXPECT_THAT(values.to_vector(), ElementsAre(2, 1, 11, 5, 9, 9));
}

TEST_P(KernelMemory, PointersMoveAndAreChosen) {
  const Kernel kernel("walk", [](Ptr<const int> a, Ptr<const int> b, Ptr<int> out) {
    const Int i = global_id();
    Ptr<const int> p = select(i % 2 == 0, a, b);
    const Ptr<const int> end = 3 + p;
    const Ptr<int> digits = private_array<int>(4);
    Ptr<int> digit = digits;
    while_([&] { return p != end; }, [&] { *digit++ = *p++; });
    *(&out[i + 1] - 1) = digits[i] * 100 + end[-1] + *a.as<std::uint8_t>();
  });
  const Buffer<int> out(device(), 3);
  kernel.launch(device(), {.global = 3}, Buffer<int>(device(), {1, 2, 3}),
                Buffer<int>(device(), {4, 5, 6}), out);
  EXPECT_THAT(out.to_vector(), ElementsAre(104, 507, 304));
}

TEST_P(KernelMemory, AListOfBuffersMayHaveAnyLengthAndMixedSizes) {
  const Kernel accumulate("accumulate",
                          [](Int count, Int n, Ptr<Ptr<float>> inputs, Ptr<float> out) {
                            const Int i = global_id();
                            if_(i < n, [&] {
                              Float sum = 0.0f;
                              for_(0, count, [&](Int k) { sum += inputs[k][i]; });
                              out[i] = sum;
                            });
                          });
  const std::size_t n = 37;
  std::vector<Buffer<float>> sums;
  const std::vector<int> counts = {3, 0, 1, 1500, 2};
  // Nothing is read between the launches, and each list's memory is reused by the next.
  for (const int count : counts) {
    std::list<Buffer<float>> inputs;
    for (int k = 0; k < count; ++k)
      inputs.emplace_back(device(), std::vector<float>(n + k % 5, k + count));
    accumulate.launch(device(), {.global = {n}}, count, n, inputs, sums.emplace_back(device(), n));
  }
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const int expected = counts[i] * (3 * counts[i] - 1) / 2;
    EXPECT_THAT(sums[i].to_vector(), Each(expected));
  }
  accumulate.launch(device(), {.global = {n}}, 2, n, {sums[0], sums[2]}, sums[1]);
  EXPECT_THAT(sums[1].to_vector(), Each(13));
}

TEST_P(KernelMemory, BarriersOrderLocalMemoryEvenInAPartialGroup) {
  const Kernel kernel("group_sums", [](Ptr<int> out) {
    const Ptr<int> partial = local_array<int>(64);
    const Int i = local_id();
    const Int present = min(64, global_size() - group_id() * 64);
    partial[i] = global_id();
    Int half = 32;
    while_([&] { return half > 0; },
           [&] {
             barrier();
             if_(i >= half, [] { return_(); });
             if_(i + half < present, [&] { partial[i] += partial[i + half]; });
             half /= 2;
           });
    out[group_id()] = partial[0];
  });
  const Buffer<int> out(device(), 3);
  kernel.launch(device(), {.global = 139, .local = 64}, out);
  EXPECT_THAT(out.to_vector(), ElementsAre(2016, 6112, 1463));
}

TEST_P(KernelMemory, AllOfTheLocalMemoryCanBeUsedAndNoMore) {
  const auto with_words = [](int words) {
    return Kernel("large", [=](Ptr<int> out) {
      const Ptr<int> small = local_array<int>(32);
      const Ptr<int> large = local_array<int>(words - 32);
      small[local_id()] = 1;
      for_(local_id(), words - 32, 32, [&](Int k) { large[k] = k; });
      barrier();
      out[local_id()] = large[words - 33 - local_id()] + small[31 - local_id()];
    });
  };
  const auto words = static_cast<int>(device().context().traits().local_memory_bytes / 4);
  const Buffer<int> out(device(), 32);
  with_words(words).launch(device(), {.global = 32, .local = 32}, out);
  EXPECT_EQ(out.to_vector(), tabulate<int>(32, [&](int i) { return words - 32 - i; }));
  expect_error<CompileError>([&] { with_words(words + 1).prepare(device()); },
                             {"'large'", std::to_string(4 * words + 4), "local memory"});
}

template <class T>
void check_atomics(const Device& device) {
  const Kernel kernel("atomics", [](Ptr<T> cells, Ptr<T> tickets) {
    const Val<T> i = global_id();
    tickets[global_id()] = atomic_add(cells, 1);
    atomic_min(cells + 1, i + 3);
    atomic_max(&cells[2], i, {MemoryOrder::AcquireRelease});
    atomic_add(cells + 3, atomic_exchange(cells + 4, 2));
    Val<T> seen = atomic_load(cells + 5);
    while_([] { return true; },
           [&] {
             const Val<T> old = atomic_cas(cells + 5, seen, seen + 2);
             if_(old == seen, [] { break_(); });
             seen = old;
           });
    atomic_store(cells + 6, 8, {MemoryOrder::Release});
  });
  const Buffer<T> cells(device, {0, 50, 0, 0, 7, 0, 0});
  const Buffer<T> tickets(device, 300);
  kernel.launch(device, {.global = 300}, cells, tickets);
  EXPECT_THAT(cells.to_vector(), ElementsAre(300, 3, 299, 7 + 2 * 299, 2, 600, 8));
  std::vector<T> drawn = tickets.to_vector();
  std::ranges::sort(drawn);
  EXPECT_EQ(drawn, tabulate<T>(300, [](int i) { return i; }));
}

TEST_P(KernelMemory, AtomicsLoseNoUpdate) {
  check_atomics<int>(device());
  check_atomics<float>(device());
  if (device().context().traits().max_atomic_bytes < 8) {
    return expect_error<CompileError>([&] { check_atomics<std::uint64_t>(device()); },
                                      {"of 64 bits"});
  }
  check_atomics<std::uint64_t>(device());
  check_atomics<double>(device());
}

TEST_P(KernelMemory, TheLastGroupSeesWhatTheOthersPublished) {
  if (!device().context().traits().has_device_fences)
    GTEST_SKIP() << "it has no fences between groups";
  const Kernel kernel("merge", [](Ptr<unsigned> parts, Ptr<unsigned> finished, Ptr<unsigned> out) {
    const Ptr<unsigned> bits = local_array<unsigned>(1);
    if_(local_id() == 0, [&] { *bits = 0xf0000; });
    barrier();
    atomic_or(bits, 1 << local_id(), {.scope = MemoryScope::Group});
    barrier();
    if_(local_id() != 0, [] { return_(); });
    atomic_and(bits, 0x1ffff);
    atomic_xor(bits, 0x10000);
    parts[group_id()] = *bits;
    fence();
    if_(atomic_add(finished, 1, {MemoryOrder::Acquire}) == group_count() - 1,
        [&] { for_(0, group_count(), [&](Int k) { *out += parts[k]; }); });
  });
  const Buffer<unsigned> out(device(), 1);
  kernel.launch(device(), {.global = 8 * 50, .local = 8}, Buffer<unsigned>(device(), 50),
                Buffer<unsigned>(device(), 1), out);
  EXPECT_THAT(out.to_vector(), ElementsAre(50 * 255));
}

TEST_P(KernelMemory, ShufflesAndRotationsWrapAtTheRequiredWidth) {
  for (const int width : {0, 1, 4, 16}) {
    const int lanes = width != 0 ? width : traits(device()).subgroup_size;
    const auto on_device = [](Int i) {
      return subgroup_shuffle(Long(i), lane_id() * 3 + 1) * 1000 +
             subgroup_rotate(cast<std::int8_t>(-i), -1) + subgroup_size() * 1000000 +
             Long(subgroup_id()) * 100000000;
    };
    const auto on_host = [&](int i) {
      const int first = i - i % lanes;
      const int subgroup = i / lanes;
      return (first + (i * 3 + 1) % lanes) * 1000 - (first + (i + lanes - 1) % lanes) +
             lanes * 1000000 + subgroup * 100000000LL;
    };
    EXPECT_EQ(
        per_item<std::int64_t>(device(), 64, on_device, {.subgroup_size = width, .group_size = 64}),
        tabulate<std::int64_t>(64, on_host));
  }
}

TEST_P(KernelMemory, ReductionsLeaveOutMissingAndReturnedLanes) {
  const int size = 77;
  const auto leaves = [](auto i) { return (i % 5 == 0) | (i % 16 == 1) | ((i > 40) & (i < 50)); };
  for (const int width : {0, 8}) {
    const int lanes = width != 0 ? width : traits(device()).subgroup_size;
    const auto on_device = [&](Int i) {
      if_(leaves(i), [] { return_(); });
      return 8 * (subgroup_reduce(Long(i)) +
                  10000 * cast<int>(subgroup_reduce(Float(-i), Combine::Max)) +
                  1000000 * subgroup_reduce(i, Combine::Min)) +
             4 * Int(subgroup_any(i == 33)) + 2 * Int(subgroup_all(i % 5 != 0)) +
             Int(subgroup_all(i > 20));
    };
    const auto on_host = [&](int i) {
      std::vector<int> there;
      for (int k = i - i % lanes; k < std::min(size, i - i % lanes + lanes); ++k) {
        if (!leaves(k)) there.push_back(k);
      }
      if (leaves(i)) return 0;
      return 8 * (std::accumulate(there.begin(), there.end(), 0) + 990000 * there[0]) +
             4 * static_cast<int>(std::ranges::count(there, 33)) + 2 + (there[0] > 20 ? 1 : 0);
    };
    EXPECT_EQ(per_item<std::int64_t>(device(), size, on_device, {.subgroup_size = width}),
              tabulate<std::int64_t>(size, on_host));
  }
}

TEST_P(KernelMemory, PrintSpellsEveryKindOfValue) {
  const Kernel kernel("hello", [](Float x) {
    const Int i = global_id();
    const Val<Vec<std::int8_t, 2>> pair(i, -3);
    if_(i == 2, [&] {
      print("100% \"{}\": {} {} {} {} {}\n", i, x, i > 1, pair, cast<Half>(x), ~ULong(0));
    });
  });
  testing::internal::CaptureStdout();
  kernel.launch(device(), {.global = 5}, 1.5);
  device().synchronize();
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "100% \"2\": 1.5 true (2, -3) 1.5 18446744073709551615\n");
}

}  // namespace
}  // namespace lanefuse::test
