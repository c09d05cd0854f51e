#include "reports.hpp"

namespace lanefuse::test {
namespace {

using Races = Twins;

constexpr AtomicOptions acquire = {.order = MemoryOrder::Acquire};
constexpr AtomicOptions release = {.order = MemoryOrder::Release};

template <class Body>
void with_lock(const Ptr<int>& lock, AtomicOptions take, AtomicOptions give, const Body& body) {
  while_([&] { return atomic_cas(lock, 0, 1, take) != 0; }, [] {});
  body();
  atomic_exchange(lock, 0, give);
}

TEST_F(Races, ABarrierMustPartAWriteFromAnotherItemsRead) {
  const auto body = [](Ptr<int> out, bool faulty) {
    const Ptr<int> tile = local_array<int>(8, "tile");
    tile[local_id()] = global_id();
    if (!faulty) barrier();
    out[global_id()] = tile[7 - local_id()];
  };
  // The read comes first and finds nothing written, but the race is the cause.
  expect_twins({.global = 16, .local = 8}, body,
               {{"work-item 4: data race: write of 4 bytes at offset 16 of local array 'tile'",
                 "tile[local_id()] ="},
                {"this read by work-item 3, of the same group", "tile[7 - local_id()]"}});
  EXPECT_EQ(result(8), 15);
}

TEST_F(Races, EveryReaderCountsAgainstALaterWrite) {
  for (const int writer : {0, 3, 7}) {
    const auto body = [&](Ptr<int> out, bool faulty) {
      const Int seen = subgroup_reduce(Int(out[0]));
      if (!faulty) barrier();
      if_(local_id() == writer, [&] { out[0] = seen + 1; });
    };
    expect_twins({.global = 8, .local = 8}, body,
                 {{"data race: write", "out[0] = seen"}, {"this read", "Int(out[0])"}});
  }
}

TEST_F(Races, ABarrierDoesNotOrderGroups) {
  const auto body = [](Ptr<int> out, bool faulty) {
    out[global_id(0) + 4 * global_id(1)] = 1;
    barrier();
    out[32 + global_id(0) + 4 * global_id(1)] = out[faulty ? Int(1) : 2 * group_id(0) + 1];
  };
  expect_twins({.global = {4, 2}, .local = {2, 2}}, body,
               {{"work-item (2, 0): data race: read of 4 bytes at offset 4", "out[32 +"},
                {"this write by work-item (1, 0), of another group", "] = 1;"}});
}

TEST_F(Races, WritesOfOneValueDoNotRace) {
  const auto body = [](Ptr<int> out, bool faulty) { out[2] = faulty ? global_id() : Int(5); };
  expect_twins({.global = 16, .local = 8}, body,
               {{"work-item 1: data race: write", "out[2] ="}, {"work-item 0", "out[2] ="}});
  launch({.global = 2}, [](Ptr<int> out) {
    out[0] = 5;
    if_(global_id() == 1, [&] { out[0] = 6; });
  });
  expect_report({{"data race", "out[0] = 6"}, {"work-item 0", "out[0] = 5"}});
}

TEST_F(Races, OnlyAccessesThatShareAByteRace) {
  const auto body = [](Ptr<int> out, bool faulty) {
    if_(global_id() == 0, [&] { out.as<Vec<int, 4>>()[0] = 1; });
    out.as<std::uint8_t>()[global_id() + (faulty ? 14 : 15)] = 7;
  };
  expect_twins({.global = 4}, body,
               {{"write of 1 byte at offset 15", "uint8_t"}, {"work-item 0", "Vec<int, 4>"}});
}

TEST_F(Races, ParametersThatOverlapRace) {
  const Kernel shift("shift",
                     [](Ptr<const int> a, Ptr<int> b) { b[global_id()] = a[global_id()]; });
  shift.launch(checker, {.global = 8}, out.slice(1, 8), out.slice(0, 8));
  expect_report({{"write of 4 bytes at offset 4 of buffer 'arg1'"}, {"read by work-item 0"}});
  shift.launch(checker, {.global = 8}, out.slice(1, 8), out.slice(1, 8));
  expect_report({});
}

TEST_F(Races, AnAtomicRacesWithAPlainAccess) {
  const auto body = [](Ptr<int> out, bool faulty) {
    const Int seen = faulty ? Int(out[0]) : atomic_load(out);
    atomic_max(out, seen + 1);
  };
  expect_twins({.global = 8}, body,
               {{"data race: read", "seen = faulty"}, {"this atomic update", "atomic_max"}});
}

TEST_F(Races, ALockNeedsBothItsAcquireAndItsRelease) {
  for (const bool drops_acquire : {false, true}) {
    const auto body = [&](Ptr<int> out, bool faulty) {
      with_lock(out, faulty && drops_acquire ? AtomicOptions{} : acquire,
                faulty && !drops_acquire ? AtomicOptions{} : release, [&] { out[1] += 1; });
    };
    expect_twins({.global = 4096, .local = 64}, body,
                 {{"data race: read", "out[1] += 1"}, {"this write", "out[1] += 1"}});
    EXPECT_EQ(result(1), 4096);
  }
}

TEST_F(Races, TheSameDataNeedsTheSameLock) {
  const auto body = [](Ptr<int> out, bool faulty) {
    const Int bin = global_id() * 7 % 16;
    with_lock(out + 16 + (faulty ? group_id() : bin) % 3, acquire, release, [&] { out[bin] += 1; });
  };
  expect_twins({.global = 160, .local = 20}, body, {{"data race"}, {"of another group"}});
  EXPECT_EQ(result(5), 10);
}

TEST_F(Races, TheScopeOfALockMustSpanItsUsers) {
  const auto body = [](Ptr<int> out, bool faulty) {
    const Ptr<int> own = out + (faulty ? Int(0) : 2 * group_id());
    with_lock(own, {MemoryOrder::Acquire, MemoryScope::Group},
              {MemoryOrder::Release, MemoryScope::Group}, [&] { own[1] += 1; });
  };
  expect_twins({.global = 16, .local = 8}, body, {{"work-item 8"}, {"of another group"}});
}

TEST_F(Races, AReleaseCoversOnlyWhatCameBeforeIt) {
  const auto body = [](Ptr<int> out, bool faulty) {
    if_(group_id() == 0, [&] {
      if (!faulty) out[1] = 42;
      atomic_store(out, 1, release);
      if (faulty) out[1] = 42;
      return_();
    });
    // Each group learns of the write from the one before it.
    while_([&] { return atomic_load(out, acquire) != group_id(); }, [] {});
    if_(group_id() == 5, [&] { out[2] = out[1]; });
    atomic_store(out, group_id() + 1, release);
  };
  expect_twins({.global = 6, .local = 1}, body,
               {{"work-item 5: data race: read", "out[2] ="}, {"work-item 0", "if (faulty)"}});
  EXPECT_EQ(result(2), 42);
}

TEST_F(Races, FencesLetTheLastGroupReadWhatTheOthersWrote) {
  for (const int dropped : {0, 1, 2}) {
    const auto body = [&](Ptr<int> out, bool faulty) {
      const Ptr<int> ticket = local_array<int>(1);
      out[8 + global_id()] = 1;
      if (!faulty || dropped != 0) barrier();
      if_(local_id() == 0, [&] {
        if (!faulty || dropped != 1) fence();
        *ticket = atomic_add(out, 1);
        if (!faulty || dropped != 2) fence();
      });
      barrier();
      if_(*ticket != 7, [] { return_(); });
      for_(0, 8, [&](Int group) { atomic_add(out + 1, out[8 + 4 * group + local_id()]); });
      if_(local_id() == 1, [&] { out[0] = 0; });
    };
    expect_twins({.global = 32, .local = 4}, body,
                 {{"data race: read", "for_(0, 8"}, {"of another group", "global_id()] = 1"}});
    EXPECT_EQ(result(1), 32);
  }
}

TEST_F(Races, LocalMemoryIsForgottenBetweenGroups) {
  const auto body = [](Ptr<int> out, bool faulty) {
    const Ptr<int> shared = local_array<int>(2);
    if_(local_id() < 2, [&] { shared[local_id()] = 0; });
    barrier();
    const Int own = faulty ? Int(0) : group_id();
    with_lock(shared, acquire, release, [&] { out[own] += 1; });
  };
  expect_twins({.global = 12, .local = 4}, body, {{"work-item 4"}, {"of another group"}});
}

}  // namespace
}  // namespace lanefuse::test
