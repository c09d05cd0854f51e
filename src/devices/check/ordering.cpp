#include "devices/check/ordering.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "support/fail.hpp"

namespace lanefuse::check {

namespace {

using ir::Order;
using ir::Scope;

bool acquires(Order order) { return order != Order::Relaxed && order != Order::Release; }
bool releases(Order order) { return order != Order::Relaxed && order != Order::Acquire; }

}  // namespace

Ordering::Ordering(int group_size, bool has_fences)
    : group_size_(group_size), has_fences_(has_fences), events_(1), items_(group_size) {}

Time Ordering::tick() {
  if (now_ == std::numeric_limits<Time>::max()) {
    fail<OutOfMemory>("check cannot follow 2^32 groups, barriers and releases in one launch");
  }
  return ++now_;
}

void Ordering::start_group(std::int64_t number) {
  group_start_ = local_barrier_ = global_barrier_ = barrier_time_ = tick();
  first_item_ = number * group_size_;
  first_event_ = events_.size();
  common_ = {};
  if (events_.size() > 1) std::ranges::fill(items_, common_);
}

/// The items also pool their fences and what they have seen, so one of them can signal, or wait,
/// for the whole group.
void Ordering::pass_barrier(const ir::Instruction& barrier) {
  barrier_ = &barrier;
  barrier_time_ = tick();
  if ((barrier.attributes.flags & ir::SkipsLocal) == 0) local_barrier_ = now_;
  if ((barrier.attributes.flags & ir::SkipsGlobal) == 0) global_barrier_ = now_;
  if (events_.size() == 1) return;
  ItemState all = common_;
  const auto pool = [&](EventId& pooled, EventId own, EventId common) {
    if (own != common) pooled = join(own, pooled);
  };
  for (const ItemState& item : items_) {
    pool(all.known, item.known, common_.known);
    pool(all.fenced.device, item.fenced.device, common_.fenced.device);
    pool(all.fenced.group, item.fenced.group, common_.fenced.group);
    pool(all.seen.device, item.seen.device, common_.seen.device);
    pool(all.seen.group, item.seen.group, common_.seen.group);
  }
  std::ranges::fill(items_, common_ = all);
}

Ordering::EventId Ordering::add(const Event& event) {
  events_.push_back(event);
  return events_.size() - 1;
}

Ordering::EventId Ordering::join(EventId recent, EventId earlier) {
  if (recent == 0 || recent == earlier || events_[earlier].before[0] == recent) return earlier;
  if (earlier == 0) return recent;
  return add(
      {.time = std::max(events_[recent].time, events_[earlier].time), .before = {recent, earlier}});
}

Ordering::EventId Ordering::publish_all() {
  const EventId event = add({now_, item_, {now_, now_}, global_barrier_, {items_[index_].known}});
  tick();
  return event;
}

/// The write itself is covered, so whoever sees a counter reach its end may reset it plainly.
Ordering::EventId Ordering::publish_write(EventId fenced, EventId sequence) {
  if (fenced == 0) return sequence;
  const EventId event = add({now_, item_, {.atomic = now_}, 0, {fenced, sequence}});
  tick();
  return event;
}

void Ordering::fence(Order order, Scope scope) {
  ItemState& item = items_[index_];
  if (acquires(order)) {
    item.known = join(std::exchange(item.seen.group, 0), item.known);
    if (scope == Scope::Device) item.known = join(std::exchange(item.seen.device, 0), item.known);
  }
  if (!releases(order)) return;
  if (scope == Scope::Device) {
    item.fenced = {.device = publish_all()};
  } else {
    item.fenced.group = publish_all();
  }
}

Ordering::ByScope Ordering::released_at(const Handover& access) const {
  const auto found = released_.find(access.place);
  if (found == released_.end()) return {};
  ByScope released = found->second;
  if (!is_of_running_group(released.group)) released.group = 0;
  if (!is_of_running_group(released.device) && access.is_local) released.device = 0;
  return released;
}

void Ordering::acquire(const Handover& access) {
  const bool acquiring = acquires(access.order);
  if (!access.reads || released_.empty() || (!acquiring && !has_fences_)) return;
  ItemState& item = items_[index_];
  const auto take = [&](EventId event, bool is_near) {
    const bool at_once = acquiring && (is_near || access.scope == Scope::Device);
    EventId& pending = is_near ? item.seen.group : item.seen.device;
    EventId& into = at_once ? item.known : pending;
    into = join(event, into);
  };
  const ByScope released = released_at(access);
  take(released.group, true);
  take(released.device, is_of_running_group(released.device));
}

/// An update continues the releases before it, and a store ends them.
void Ordering::release(const Handover& access) {
  if (!access.writes) return;
  ByScope own = items_[index_].fenced;
  if (releases(access.order)) {
    (access.scope == Scope::Device ? own.device : own.group) = publish_all();
  }
  if (own.device == 0 && own.group == 0) {
    if (!access.reads) released_.erase(access.place);
    return;
  }
  const ByScope sequence = access.reads ? released_at(access) : ByScope{};
  released_[access.place] = {publish_write(own.device, sequence.device),
                             publish_write(own.group, sequence.group)};
}

Ordering::EventId Ordering::next_to_visit(Time since) {
  while (!search_.open.empty()) {
    const EventId event = search_.open.back();
    search_.open.pop_back();
    if (event == 0 || std::exchange(visited_[event], searches_) == searches_) continue;
    if (events_[event].time >= since) return event;
    search_.postponed.emplace(events_[event].time, event);
  }
  if (search_.postponed.empty() || search_.postponed.top().first < since) return 0;
  const EventId event = search_.postponed.top().second;
  search_.postponed.pop();
  return event;
}

bool Ordering::has_acquired(const Stamp& access, bool is_atomic) {
  const EventId root = items_[index_].known;
  if (root == 0) return false;
  if (root != search_.root) {
    search_ = {.root = root, .open = {root}};
    visited_.resize(events_.size());
    ++searches_;
  }
  const Published& by_item = search_.items[access.item];
  const Time& covered = is_atomic ? by_item.atomic : by_item.plain;
  const Time& barrier = search_.barriers[access.item / group_size_];
  while (access.time > covered && access.time >= barrier) {
    const EventId next = next_to_visit(access.time);
    if (next == 0) return false;
    const Event& event = events_[next];
    search_.open.insert(search_.open.end(), event.before.rbegin(), event.before.rend());
    if (event.own.atomic == 0) continue;
    Published& own = search_.items[event.item];
    own = {std::max(own.plain, event.own.plain), std::max(own.atomic, event.own.atomic)};
    Time& passed = search_.barriers[event.item / group_size_];
    passed = std::max(passed, event.barrier);
  }
  return true;
}

}  // namespace lanefuse::check
