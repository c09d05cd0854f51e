#pragma once

// Which accesses of a launch happen before which, by the rules of C++.
//
// Barriers need only a time, since groups run one after another. Releases and acquires would need
// a vector clock as long as the launch for each item and each lock. They are kept as a graph of
// events instead, which is searched only when two accesses conflict and no barrier parts them.

#include <cstdint>
#include <queue>
#include <unordered_map>
#include <vector>

#include "ir/function.hpp"

namespace lanefuse::check {

/// Advances at each group, barrier and release. 0 is before the launch.
using Time = std::uint32_t;
/// Counts a launch's items, group by group.
using ItemNumber = std::uint32_t;

/// Who made an access, when, and at which step. All zeros stand for no access.
struct Stamp {
  Time time = 0;
  ItemNumber item = 0;
  std::uint32_t step = 0;
};

/// An atomic access, as far as it synchronises.
struct Handover {
  const void* place = nullptr;
  bool is_local = false;
  bool reads = false;
  bool writes = false;
  ir::Order order = ir::Order::Relaxed;
  ir::Scope scope = ir::Scope::Device;
};

class Ordering {
 public:
  Ordering(int group_size, bool has_fences);

  void start_group(std::int64_t number);
  /// The item of the running group that the calls below are about.
  void switch_to(int index) {
    index_ = index;
    item_ = first_item_ + index;
  }

  void pass_barrier(const ir::Instruction& barrier);
  void fence(ir::Order order, ir::Scope scope);
  /// Before the access is checked, and after it has been recorded.
  void acquire(const Handover& access);
  void release(const Handover& access);

  [[nodiscard]] Stamp stamp(std::uint32_t step) const { return {now_, item_, step}; }

  /// Whether the item's own order or a barrier puts `access` before the item's next one.
  [[nodiscard]] bool plainly_follows(const Stamp& access, bool is_local) const {
    if (access.item == item_) return true;
    if (is_local) return access.time < local_barrier_;
    return access.time == 0 || (access.time >= group_start_ && access.time < global_barrier_);
  }
  /// Whether a chain of releases and acquires does.
  [[nodiscard]] bool has_acquired(const Stamp& access, bool is_atomic);

  [[nodiscard]] bool is_in_running_group(const Stamp& access) const {
    return access.time >= group_start_;
  }
  /// The running group's latest barrier, if it came after `access`.
  [[nodiscard]] const ir::Instruction* barrier_since(const Stamp& access) const {
    return is_in_running_group(access) && access.time < barrier_time_ ? barrier_ : nullptr;
  }
  [[nodiscard]] std::int64_t events_of_group() const { return std::ssize(events_) - first_event_; }

 private:
  /// Stands for an event and all those before it; 0 for none.
  using EventId = std::uint32_t;

  /// What one item has made visible: its accesses up to and including these times.
  struct Published {
    Time plain = 0;
    Time atomic = 0;
  };

  struct Event {
    /// Nothing later is covered by it or by those before it.
    Time time = 0;
    ItemNumber item = 0;
    Published own;
    /// The accesses of the item's whole group before this time are covered too.
    Time barrier = 0;
    /// The search tries the first one first.
    std::array<EventId, 2> before = {};
  };

  /// One event that reaches any item, and one that stays within the group.
  struct ByScope {
    EventId device = 0;
    EventId group = 0;
  };

  struct ItemState {
    EventId known = 0;
    /// Its latest release fences, which its later atomic writes pass on.
    ByScope fenced;
    /// What its relaxed reads have seen, and an acquire fence of that scope would make known.
    ByScope seen;
  };

  /// A walk back from `root`, which is resumed while items ask about the same event.
  struct Search {
    EventId root = 0;
    std::vector<EventId> open;
    /// Too early for the questions so far. The latest is on top.
    std::priority_queue<std::pair<Time, EventId>> postponed;
    std::unordered_map<ItemNumber, Published> items;
    std::unordered_map<std::uint32_t, Time> barriers;
  };

  Time tick();
  EventId add(const Event& event);
  EventId join(EventId recent, EventId earlier);
  EventId publish_all();
  /// An atomic write of this item that follows the release `fenced` and continues `sequence`.
  EventId publish_write(EventId fenced, EventId sequence);
  [[nodiscard]] bool is_of_running_group(EventId event) const { return event >= first_event_; }
  [[nodiscard]] ByScope released_at(const Handover& access) const;
  EventId next_to_visit(Time since);

  int group_size_;
  bool has_fences_;
  Time now_ = 0;
  Time group_start_ = 0;
  /// The group's accesses to that space before this time are ordered with all its later ones.
  Time local_barrier_ = 0;
  Time global_barrier_ = 0;
  Time barrier_time_ = 0;
  const ir::Instruction* barrier_ = nullptr;
  ItemNumber first_item_ = 0;
  ItemNumber item_ = 0;
  int index_ = 0;

  std::vector<Event> events_;
  EventId first_event_ = 1;
  std::vector<ItemState> items_;
  /// What all the items had in common after the latest barrier.
  ItemState common_;
  std::unordered_map<const void*, ByScope> released_;
  Search search_;
  /// For each event, the number of the latest search that reached it.
  std::vector<std::uint32_t> visited_;
  std::uint32_t searches_ = 0;
};

}  // namespace lanefuse::check
