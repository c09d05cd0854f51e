#include "devices/check/launch.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "devices/check/faults.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"
#include "support/settings.hpp"

namespace lanefuse::check {

namespace {

using State = Item::State;

/// Each event takes memory, which an endless loop of fences must not exhaust.
constexpr int steps_per_event = 128;
/// A subgroup that spins on a vote must let the others run.
constexpr int subgroup_operations_per_turn = 64;

/// With dimension 0 fastest.
template <class Visit>
void for_each_point(const Coordinates& extents, const Visit& visit) {
  Coordinates at = {};
  for (at[2] = 0; at[2] < extents[2]; ++at[2]) {
    for (at[1] = 0; at[1] < extents[1]; ++at[1]) {
      for (at[0] = 0; at[0] < extents[0]; ++at[0]) visit(at);
    }
  }
}

bool is_alive(const Item& item) {
  return item.state != State::Absent && item.state != State::Finished;
}
bool is_ready(const Item& item) { return item.state == State::Ready; }

void pass(Item& item) {
  item.state = State::Ready;
  ++item.step;
}

Cell reduce_lanes(const Step& step, std::span<const Item> subgroup) {
  std::vector<std::optional<Cell>> lanes(subgroup.size());
  for (std::size_t k = 0; k < lanes.size(); ++k) {
    if (is_alive(subgroup[k])) lanes[k] = subgroup[k].cells[step.a];
  }
  for (std::size_t half = lanes.size() / 2; half > 0; half /= 2) {
    for (std::size_t k = 0; k < half; ++k) {
      const std::optional<Cell>& upper = lanes[k + half];
      if (upper) lanes[k] = lanes[k] ? step.apply(*lanes[k], *upper) : *upper;
    }
  }
  return *lanes[0];
}

/// What lane `k` gets from a shuffle or a rotation.
Cell exchanged(const Step& step, std::span<const Item> subgroup, std::size_t k) {
  const Cell& lane = subgroup[k].cells[step.b];
  const ir::Bits from = lane.bits + (step.operation.op == ir::Op::Rotate ? k : 0);
  const Item& source = subgroup[from & (subgroup.size() - 1)];
  if (is_alive(source) && !lane.shadow.is_unset()) return source.cells[step.a];
  const ByteMask all = first_bytes(itemsize(step.operation.to));
  const ir::Bits every_byte = ~ir::Bits{0} / 0xff;
  return {every_byte * poison & ir::highest_bits(step.operation.to),
          lane.shadow.is_unset() ? lane.shadow.spread_to(all) : Shadow::of_unset(all, step.index)};
}

/// It orders no memory, as on a GPU.
void run_subgroup_operation(const Step& step, std::span<Item> subgroup) {
  const bool reduces = step.source->op == ir::Op::SubgroupReduce;
  const Cell total = reduces ? reduce_lanes(step, subgroup) : Cell{};
  for (std::size_t k = 0; k < subgroup.size(); ++k) {
    if (!is_alive(subgroup[k])) continue;
    subgroup[k].cells[step.result] = reduces ? total : exchanged(step, subgroup, k);
    pass(subgroup[k]);
  }
}

class Launch {
 public:
  Launch(const Program& program, const backend::Traits& traits, Heap& heap,
         const backend::Grid& grid, std::span<const backend::Argument> arguments)
      : program_(program),
        shape_(program.kernel.per_group ? Coordinates{1, 1, 1} : grid.local),
        memory_(heap, program.kernel.address_bits),
        ordering_(group_size(), program.has_fences),
        group_{program, grid, memory_, ordering_, shape_},
        frames_(program, arguments, program.items_interleave ? group_size() : 1, traits, memory_) {
    const ir::Function& kernel = program.kernel;
    for (int d = 0; d < 3; ++d) group_.count[d] = ceil_div(grid.global[d], grid.local[d]);
    group_.subgroup_size = kernel.subgroup_size != 0 ? kernel.subgroup_size : traits.subgroup_size;
    items_.resize(round_up(group_size(), group_.subgroup_size));
  }

  void run() {
    std::int64_t number = 0;
    for_each_point(group_.count, [&](const Coordinates& id) {
      group_.id = id;
      ordering_.start_group(number++);
      run_group();
    });
  }

 private:
  [[nodiscard]] int group_size() const {
    return static_cast<int>(shape_[0] * shape_[1] * shape_[2]);
  }

  void run_group() {
    const bool interleaved = program_.items_interleave;
    frames_.start_group();
    steps_ = 0;
    is_near_limit_ = false;
    for (Item& item : items_) item.state = State::Absent;
    for_each_point(existing_items(), [&](const Coordinates& id) {
      const auto index = static_cast<int>(id[0] + shape_[0] * (id[1] + shape_[1] * id[2]));
      Frame& frame = frames_.start_item(interleaved ? index : 0);
      Item& item = items_[index];
      item = {State::Ready, program_.steps.data(), frame.cells.data(), &frame, id, index};
      while (!interleaved && is_ready(item)) take_turn(item);
    });
    if (interleaved) interleave();
    if (held_) throw KernelFault(*held_);
  }

  [[nodiscard]] Coordinates existing_items() const {
    Coordinates extents = {};
    for (int d = 0; d < 3; ++d) {
      extents[d] = std::min(shape_[d], group_.grid.global[d] - group_.id[d] * group_.grid.local[d]);
    }
    return extents;
  }

  void interleave() {
    const std::size_t width = group_.subgroup_size;
    while (true) {
      for (std::size_t first = 0; first < items_.size(); first += width) {
        advance(std::span(items_).subspan(first, width));
      }
      if (std::ranges::any_of(items_, is_ready)) continue;
      const auto first = std::ranges::find_if(items_, is_alive);
      if (held_ || first == items_.end()) return;
      require_together(*first, items_);
      ordering_.pass_barrier(*first->step->source);
      for (Item& item : items_) {
        if (is_alive(item)) pass(item);
      }
    }
  }

  /// Gives each item turns, and carries out the subgroup operations at which they all arrive.
  void advance(std::span<Item> subgroup) {
    for (int done = 0; done < subgroup_operations_per_turn; ++done) {
      for (Item& item : subgroup) {
        if (is_ready(item)) take_turn(item);
      }
      if (held_ || std::ranges::any_of(subgroup, is_ready)) return;
      const auto waiting = std::ranges::find(subgroup, State::AtSubgroupOperation, &Item::state);
      if (waiting == subgroup.end()) return;
      require_together(*waiting, subgroup);
      run_subgroup_operation(*waiting->step, subgroup);
    }
  }

  /// A value may be unset only because the item that writes it has not run yet. So that fault is
  /// held while the others run as far as they can, and a race among them is reported instead.
  void take_turn(Item& item) {
    try {
      steps_ += resume(group_, item);
    } catch (const Fault& fault) {
      if (fault.kind != Fault::Kind::Unset) stop(item, fault);
      if (!held_) held_ = report(group_, item, fault);
      item.state = State::Faulted;
    }
    watch_limit(item);
  }

  /// The loop to blame is the outermost one that is repeated in the last of the allowance.
  void watch_limit(const Item& item) {
    const std::int64_t spent = steps_ + steps_per_event * ordering_.events_of_group();
    if (spent < step_limit_ - step_limit_ / 8) return;
    if (!std::exchange(is_near_limit_, true)) {
      for (Item& each : items_) each.repeated = Loop::none;
    }
    if (spent > step_limit_ && is_alive(item) && item.repeated != Loop::none) {
      stop(item, endless_loop(group_, item, step_limit_));
    }
  }

  /// None of `items` can go on alone, so they must all wait where `waiting` does, in the same round
  /// of each loop.
  void require_together(const Item& waiting, std::span<const Item> items) const {
    const Step& step = *waiting.step;
    for (const Item& item : items) {
      if (item.state == State::Absent || is_excused(item, step)) continue;
      if (item.step != &step) stop(waiting, divergence(group_, waiting, item, nullptr));
      for (auto number = static_cast<std::uint32_t>(step.immediate); number != Loop::none;) {
        const Loop& loop = program_.loops[number];
        if (item.cells[loop.rounds].bits != waiting.cells[loop.rounds].bits) {
          stop(waiting, divergence(group_, waiting, item, &loop));
        }
        number = loop.outer;
      }
    }
  }

  static bool is_excused(const Item& item, const Step& wait) {
    if (item.state != State::Finished) return false;
    if (wait.code == Code::Subgroup) return true;
    return item.step->code == Code::Return && (wait.source->attributes.flags & ir::AllItems) == 0;
  }

  [[noreturn]] void stop(const Item& item, const Fault& fault) const {
    const bool is_first = !held_ || fault.kind == Fault::Kind::Race;
    throw KernelFault(is_first ? report(group_, item, fault) : *held_);
  }

  const Program& program_;
  Coordinates shape_;
  Memory memory_;
  Ordering ordering_;
  Group group_;
  Frames frames_;
  /// Whole subgroups.
  std::vector<Item> items_;
  /// The report of the group's first use of an unset value.
  std::optional<std::string> held_;
  std::int64_t step_limit_ = settings::check_steps();
  std::int64_t steps_ = 0;
  bool is_near_limit_ = false;
};

}  // namespace

void run(const Program& program, const backend::Traits& traits, Heap& heap,
         const backend::Grid& grid, std::span<const backend::Argument> arguments) {
  ensure(arguments.size() == program.kernel.parameters.size(), "a launch with missing arguments");
  Launch(program, traits, heap, grid, arguments).run();
}

}  // namespace lanefuse::check
