// The race detector's compact records, against a model that keeps every access.

#include <bitset>
#include <random>

#include <gtest/gtest.h>

#include "devices/check/history.hpp"
#include "harness/effort.hpp"

namespace lanefuse::check {
namespace {

using ir::Order;

constexpr int group_size = 3;
constexpr int most_accesses = 128;

/// By the numbers of the accesses.
using Accesses = std::bitset<most_accesses>;

/// Drives an Ordering at random, and works out beside it what each item has come after.
class Model {
 public:
  explicit Model(int seed) : random_(seed) { ordering.start_group(0); }

  int below(int limit) { return static_cast<int>(random_() % limit); }

  /// Perhaps ends the group or passes a barrier, and picks the item to go on.
  void schedule() {
    if (below(16) == 0) {
      ordering.start_group(++group_);
      items_ = {};
    } else if (below(8) == 0) {
      ordering.pass_barrier(barrier_);
      Item all;
      for (const Item& item : items_) {
        all = {all.known | item.known, all.fenced | item.fenced, all.seen | item.seen};
      }
      items_.fill(all);
    }
    ordering.switch_to(current_ = below(group_size));
  }

  /// A fence, or an atomic load, store or update of a flag.
  void synchronise() {
    Item& item = items_[current_];
    const auto order = static_cast<Order>(below(4));
    const bool acquires = order == Order::Acquire || order == Order::AcquireRelease;
    const bool releases = order == Order::Release || order == Order::AcquireRelease;
    const int kind = below(4);
    if (kind == 0) {
      ordering.fence(order, ir::Scope::Device);
      if (acquires) item.known |= item.seen;
      if (releases) item.fenced = item.known;
      return;
    }
    Accesses& flag = flags_[below(std::ssize(flags_))];
    const Handover access{.place = &flag, .reads = kind != 1, .writes = kind != 2, .order = order};
    ordering.acquire(access);
    ordering.release(access);
    if (access.reads) (acquires ? item.known : item.seen) |= flag;
    if (!access.reads) flag.reset();
    if (access.writes) flag |= releases ? item.known : item.fenced;
  }

  Accesses& known() { return items_[current_].known; }

  Ordering ordering{group_size, true};

 private:
  struct Item {
    Accesses known;
    Accesses fenced;
    Accesses seen;
  };

  std::mt19937 random_;
  ir::Instruction barrier_;
  int group_ = 0;
  int current_ = 0;
  std::array<Item, group_size> items_;
  std::array<Accesses, 3> flags_;
};

TEST(Ordering, KnowsExactlyWhatHappensBefore) {
  int acquired = 0;
  for (int seed = 0; seed < test::effort(100, 3000); ++seed) {
    Model model(seed);
    std::vector<Stamp> stamps;
    while (stamps.size() < most_accesses) {
      model.schedule();
      for (int k = model.below(4); k > 0; --k) model.synchronise();
      for (int question = 0; question < 8 && !stamps.empty(); ++question) {
        const int k = model.below(static_cast<int>(stamps.size()));
        const bool plainly = model.ordering.plainly_follows(stamps[k], false);
        ASSERT_EQ(plainly || model.ordering.has_acquired(stamps[k], false), model.known()[k])
            << "seed " << seed;
        acquired += !plainly && model.known()[k] ? 1 : 0;
      }
      model.known().set(stamps.size());
      stamps.push_back(model.ordering.stamp(0));
    }
  }
  EXPECT_GT(acquired, 1000);
}

struct Touch {
  Use use = Use::Read;
  int first = 0;
  int bytes = 0;

  [[nodiscard]] bool conflicts_with(const Touch& other) const {
    const auto writes = [](Use kind) { return kind == Use::Write || kind == Use::AtomicWrite; };
    return first < other.first + other.bytes && other.first < first + bytes &&
           (writes(use) || writes(other.use)) && std::min(use, other.use) < Use::AtomicRead;
  }
};

TEST(History, FindsTheFirstRaceAmongBarriers) {
  alignas(16) const std::array<std::byte, 2048> memory = {};
  std::array<std::byte, 16> fresh = {};
  fresh.fill(std::byte{1});
  for (int seed = 0; seed < test::effort(2000, 100000); ++seed) {
    Model model(seed);
    History history(memory.data(), std::ssize(memory), false);
    const auto usual = static_cast<Use>(model.below(4));
    std::vector<Touch> touches;
    for (bool races = false; !races && touches.size() < most_accesses;) {
      model.schedule();
      // Mostly of one kind, so that runs are long; and around the end of a page.
      const int unit = 1 << model.below(4);
      const Touch touch = {model.below(8) == 0 ? static_cast<Use>(model.below(4)) : usual,
                           1008 + model.below(32 / unit) * unit, unit * (1 + model.below(2))};
      for (std::size_t k = 0; k < touches.size(); ++k) {
        races |= !model.known()[k] && touch.conflicts_with(touches[k]);
      }
      const auto race = history.record(touch.use, &memory[touch.first], touch.bytes, touches.size(),
                                       model.ordering, fresh.data());
      ASSERT_EQ(race.has_value(), races) << "seed " << seed;
      if (race) {
        EXPECT_TRUE(touch.conflicts_with(touches[race->stamp.step]));
        EXPECT_FALSE(model.known()[race->stamp.step]);
      }
      model.known().set(touches.size());
      touches.push_back(touch);
    }
  }
}

}  // namespace
}  // namespace lanefuse::check
