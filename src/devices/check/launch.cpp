#include "devices/check/launch.hpp"

#include <algorithm>
#include <optional>

#include "backend/limits.hpp"
#include "devices/check/frames.hpp"
#include "devices/check/item.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::check {

namespace {

using State = Item::State;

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

bool is_alive(const Item& item) { return item.state != State::Returned; }
bool is_ready(const Item& item) { return item.state == State::Ready; }

void pass(Item& item) {
  item.state = State::Ready;
  ++item.step;
}

ir::Bits reduce_lanes(const Step& step, std::span<const Item> subgroup) {
  std::vector<std::optional<ir::Bits>> lanes(subgroup.size());
  for (std::size_t k = 0; k < lanes.size(); ++k) {
    if (is_alive(subgroup[k])) lanes[k] = subgroup[k].slots[step.a];
  }
  for (std::size_t half = lanes.size() / 2; half > 0; half /= 2) {
    for (std::size_t k = 0; k < half; ++k) {
      const std::optional<ir::Bits> upper = lanes[k + half];
      if (upper) lanes[k] = lanes[k] ? step.function(*lanes[k], *upper, 0) : *upper;
    }
  }
  return *lanes[0];
}

/// What lane `k` gets from a shuffle or a rotation.
ir::Bits exchanged(const Step& step, std::span<const Item> subgroup, std::size_t k) {
  const ir::Bits from = subgroup[k].slots[step.b] + (step.source->op == ir::Op::Rotate ? k : 0);
  const Item& source = subgroup[from % subgroup.size()];
  if (is_alive(source)) return source.slots[step.a];
  const ir::Bits every_byte = ~ir::Bits{0} / 0xff;
  return every_byte * static_cast<ir::Bits>(poison) &
         ir::highest_bits(step.source->result().type.element);
}

void run_subgroup_operation(const Step& step, std::span<Item> subgroup) {
  const bool reduces = step.source->op == ir::Op::SubgroupReduce;
  const ir::Bits total = reduces ? reduce_lanes(step, subgroup) : 0;
  for (std::size_t k = 0; k < subgroup.size(); ++k) {
    if (!is_alive(subgroup[k])) continue;
    subgroup[k].slots[step.result] = reduces ? total : exchanged(step, subgroup, k);
    pass(subgroup[k]);
  }
}

class Launch {
 public:
  Launch(const Program& program, const backend::Traits& traits, const backend::Grid& grid,
         std::span<const backend::Argument> arguments)
      : kernel_(program.kernel),
        shape_(kernel_.per_group ? Coordinates{1, 1, 1} : grid.local),
        memory_(kernel_.address_bits),
        group_{program, grid, memory_,
               kernel_.subgroup_size != 0 ? kernel_.subgroup_size : traits.subgroup_size},
        frames_(program, arguments, program.items_interleave ? group_size() : 1, memory_),
        items_(round_up(group_size(), group_.subgroup_size)) {
    backend::check_local_memory(kernel_.name, frames_.local_bytes(), traits.local_memory_bytes);
  }

  void run() {
    Coordinates groups = {};
    for (int d = 0; d < 3; ++d) groups[d] = ceil_div(group_.grid.global[d], group_.grid.local[d]);
    for_each_point(groups, [&](const Coordinates& id) {
      group_.id = id;
      run_group();
    });
  }

 private:
  [[nodiscard]] int group_size() const {
    return static_cast<int>(shape_[0] * shape_[1] * shape_[2]);
  }

  void run_group() {
    const bool interleaved = group_.program.items_interleave;
    frames_.start_group();
    for_each_point(existing_items(), [&](const Coordinates& id) {
      const auto index = static_cast<int>(id[0] + shape_[0] * (id[1] + shape_[1] * id[2]));
      Item& item = items_[index];
      item = {State::Ready, group_.program.steps.data(),
              frames_.start_item(interleaved ? index : 0), id, index};
      while (!interleaved && is_ready(item)) take_turn(item);
    });
    if (interleaved) interleave();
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
    while (std::ranges::any_of(items_, is_alive)) {
      for (std::size_t first = 0; first < items_.size(); first += width) {
        advance(std::span(items_).subspan(first, width));
      }
      if (std::ranges::any_of(items_, is_ready)) continue;
      require_together(items_);
      for (Item& item : items_) {
        if (is_alive(item)) pass(item);
      }
    }
  }

  /// Gives each item a turn, and carries out a subgroup operation at which they have all arrived.
  void advance(std::span<Item> subgroup) {
    for (Item& item : subgroup) {
      if (is_ready(item)) take_turn(item);
    }
    if (std::ranges::any_of(subgroup, is_ready)) return;
    const auto waiting = std::ranges::find(subgroup, State::AtSubgroupOperation, &Item::state);
    if (waiting == subgroup.end()) return;
    require_together(subgroup);
    run_subgroup_operation(*waiting->step, subgroup);
  }

  void take_turn(Item& item) {
    try {
      resume(group_, item);
    } catch (const Fault& fault) {
      report(item, fault.what);
    }
  }

  /// None of `items` can go on alone, so unless they wait at one step they would wait for ever.
  void require_together(std::span<const Item> items) const {
    const auto first = std::ranges::find_if(items, is_alive);
    for (const Item& item : items) {
      if (!is_alive(item) || item.step == first->step) continue;
      report(*first, fmt::format("divergent {}: {} waits at the {} at {} instead",
                                 info(first->step->source->op).name, name_of(item),
                                 info(item.step->source->op).name, place_of(item)));
    }
  }

  [[nodiscard]] std::string name_of(const Item& item) const {
    std::string ids;
    for (int d = 0; d < group_.grid.dimensions; ++d) {
      if (d > 0) ids += ", ";
      ids += std::to_string(kernel_.per_group ? group_.id[d] : global_id(group_, item, d));
    }
    if (group_.grid.dimensions > 1) ids = "(" + ids + ")";
    return (kernel_.per_group ? "group " : "work-item ") + ids;
  }

  static std::string place_of(const Item& item) {
    const ir::Location location = item.step->source->location;
    if (location.file == nullptr) return "<unknown>";
    return fmt::format("{}:{}:{}", location.file, location.line, location.column);
  }

  [[noreturn]] void report(const Item& item, std::string_view what) const {
    fail<KernelFault>("{}: kernel '{}', {}: {}", place_of(item), kernel_.name, name_of(item), what);
  }

  const ir::Function& kernel_;
  Coordinates shape_;
  Memory memory_;
  Group group_;
  Frames frames_;
  /// Whole subgroups; an item that does not exist counts as returned.
  std::vector<Item> items_;
};

}  // namespace

void run(const Program& program, const backend::Traits& traits, const backend::Grid& grid,
         std::span<const backend::Argument> arguments) {
  ensure(arguments.size() == program.kernel.parameters.size(), "a launch with missing arguments");
  Launch(program, traits, grid, arguments).run();
}

}  // namespace lanefuse::check
