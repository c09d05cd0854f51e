#include "devices/check/faults.hpp"

#include <fmt/ranges.h>

namespace lanefuse::check {

namespace {

using fmt::format;
using ir::Op;
using ir::Space;

/// The point at position `number` when dimension 0 is fastest.
Coordinates point_at(std::int64_t number, const Coordinates& extents) {
  return {number % extents[0], number / extents[0] % extents[1], number / extents[0] / extents[1]};
}

std::string name_of(const Group& group, const Coordinates& group_id, const Coordinates& local_id) {
  const backend::Grid& grid = group.grid;
  const bool per_group = group.program.kernel.per_group;
  Coordinates id = group_id;
  for (int d = 0; d < 3 && !per_group; ++d) {
    id[d] = grid.offset[d] + group_id[d] * grid.local[d] + local_id[d];
  }
  const std::string ids = format("{}", fmt::join(std::span(id).first(grid.dimensions), ", "));
  return (per_group ? "group " : "work-item ") + (grid.dimensions > 1 ? "(" + ids + ")" : ids);
}

std::string name_of(const Group& group, const Item& item) {
  return name_of(group, group.id, item.local_id);
}

std::string name_of(const Group& group, ItemNumber number) {
  const std::int64_t size = group.shape[0] * group.shape[1] * group.shape[2];
  return name_of(group, point_at(number / size, group.count), point_at(number % size, group.shape));
}

std::string place_of(ir::Location location) {
  if (location.file == nullptr) return "<unknown>";
  return format("{}:{}:{}", location.file, location.line, location.column);
}

std::string_view verb_of(const Step& step) {
  switch (step.source->op) {
    case Op::Load: return "read";
    case Op::Store: return "write";
    case Op::AtomicLoad: return "atomic read";
    case Op::AtomicStore: return "atomic write";
    default: return "atomic update";
  }
}

/// Such as "read of 4 bytes".
std::string action_of(const Access& access) {
  return format("{} of {} byte{}", verb_of(access.step), access.bytes,
                access.bytes == 1 ? "" : "s");
}

const Allocation& allocation_of(const Group& group, const Access& access) {
  return group.memory[access.pointer.shadow.allocation()];
}

std::string action_and_target(const Group& group, const Access& access) {
  const Allocation& allocation = allocation_of(group, access);
  return format("{} at offset {} of {}", action_of(access), access.offset_in(allocation),
                allocation.description->name);
}

std::string wild_access(const Group& group, const Access& access) {
  const ir::Bits address = access.pointer.bits + access.displacement;
  if (group.memory.is_freed(address)) {
    return format("dangling pointer: {} at address {:#x}, in a buffer that has been freed",
                  action_of(access), address);
  }
  return format("{} at address {:#x}, which is in no buffer of this launch", action_of(access),
                address);
}

std::string_view why_dangling(const Allocation& allocation, const Item& item) {
  if (allocation.space == Space::Global) return "has been freed";
  if (allocation.space == Space::Local) return "belonged to an earlier group";
  return allocation.owner == item.frame->number ? "is no longer in scope"
                                                : "belongs to another work-item";
}

std::string bad_access(const Group& group, const Item& item, const Access& access) {
  if (access.pointer.shadow.allocation() == 0) return wild_access(group, access);
  const Allocation& allocation = allocation_of(group, access);
  const std::int64_t offset = access.offset_in(allocation);
  const std::string what = action_and_target(group, access);
  if (is_dangling(access.pointer, allocation, *item.frame)) {
    return format("dangling pointer: {}, which {}", what, why_dangling(allocation, item));
  }
  if (offset < 0 || offset > allocation.bytes - access.bytes) {
    return format("out-of-bounds {}, which has {} bytes", what, allocation.bytes);
  }
  if (access.pointer.bits % access.step.immediate != 0) {
    return format("misaligned {}, which must be aligned to {} bytes", what, access.step.immediate);
  }
  return format("{}, which is read-only", what);
}

Fault::Remark origin_of(const Group& group, Shadow value) {
  const Step& step = group.program.steps[value.origin()];
  const ir::Instruction& source = *step.source;
  if (value.allocation() != 0) {
    return {source.location, format("it comes from this {} of {}", verb_of(step),
                                    group.memory[value.allocation()].description->name)};
  }
  if (source.op != Op::Const) {
    return {source.location,
            format("it comes from this {}, of a lane that is missing", info(source.op).name)};
  }
  const std::string& name = source.attributes.text;
  const bool is_description = name.find(' ') != std::string::npos;
  if (is_description) return {source.location, "it comes from " + name};
  return {source.location, format("it comes from {}, which is not set here",
                                  name.empty() ? "a variable" : "'" + name + "'")};
}

}  // namespace

void fault_access(const Group& group, const Item& item, const Access& access) {
  const Shadow pointer = access.pointer.shadow;
  if (pointer.is_unset()) {
    fault_unset(group, access.step, pointer,
                format("decides the address of this {}", action_of(access)));
  }
  Fault fault{.error = {access.step.source->location, bad_access(group, item, access)}};
  const Description* description = allocation_of(group, access).description;
  if (description != nullptr && description->declared.file != nullptr) {
    fault.notes.push_back({description->declared, "it is declared here"});
  }
  throw std::move(fault);
}

void fault_race(const Group& group, const Access& access, const History::Race& race) {
  const Step& earlier = group.program.steps[race.stamp.step];
  const bool same_group = group.ordering.is_in_running_group(race.stamp);
  Fault fault{Fault::Kind::Race,
              {access.step.source->location, "data race: " + action_and_target(group, access)},
              {{earlier.source->location,
                format("nothing orders it with this {} by {}, of {} group", verb_of(earlier),
                       name_of(group, race.stamp.item), same_group ? "the same" : "another")}}};
  if (const ir::Instruction* barrier = group.ordering.barrier_since(race.stamp)) {
    const bool is_local = allocation_of(group, access).space == Space::Local;
    fault.notes.push_back(
        {barrier->location, format("this barrier lies between them, but lacks CLK_{}_MEM_FENCE",
                                   is_local ? "LOCAL" : "GLOBAL")});
  }
  throw std::move(fault);
}

void fault_index(const Group& group, const Step& step, const Cell& pointer, std::int64_t index) {
  const Access access{step, pointer};
  const Allocation& allocation = allocation_of(group, access);
  std::string text =
      format("out-of-bounds index {} in an array of {}", index, step.source->attributes.extent);
  if (allocation.description != nullptr) {
    text +=
        format(", at offset {} of {}", access.offset_in(allocation), allocation.description->name);
  }
  throw Fault{.error = {step.source->location, std::move(text)}};
}

void fault_unset(const Group& group, const Step& step, Shadow value, std::string_view effect) {
  throw Fault{Fault::Kind::Unset,
              {step.source->location, format("an uninitialised value {}", effect)},
              {origin_of(group, value)}};
}

void fault_unset_stored(const Group& group, const Access& access, int displacement, Shadow value) {
  const Allocation& allocation = allocation_of(group, access);
  fault_unset(group, access.step, value,
              format("is written at offset {} of {}", access.offset_in(allocation) + displacement,
                     allocation.description->name));
}

Fault divergence(const Group& group, const Item& waiting, const Item& other, const Loop* loop) {
  const ir::Instruction& wait = *waiting.step->source;
  const ir::Instruction& instead = *other.step->source;
  const std::string who = name_of(group, other);
  const auto fault = [&](std::string_view what, std::vector<Fault::Remark> notes = {}) {
    return Fault{
        .error = {wait.location, format("divergent {}: {} {}", info(wait.op).name, who, what)},
        .notes = std::move(notes)};
  };
  if (other.step->code == Code::End) return fault("reaches the end of the kernel without it");
  if (other.step->code == Code::Return) {
    return fault("returns without reaching it", {{instead.location, who + " returns here"}});
  }
  if (loop == nullptr) {
    return fault("waits elsewhere",
                 {{instead.location, format("{} waits at this {}", who, info(instead.op).name)}});
  }
  return fault("reaches it in another round of a loop",
               {{loop->source->location, format("they are in rounds {} and {} of this loop",
                                                waiting.cells[loop->rounds].bits + 1,
                                                other.cells[loop->rounds].bits + 1)}});
}

Fault endless_loop(const Group& group, const Item& item, std::int64_t limit) {
  return {.error = {group.program.loops[item.repeated].source->location,
                    format("step limit: this loop is still running after its group has taken {} "
                           "steps; if it does end, and waits for no later group, raise "
                           "LANEFUSE_CHECK_STEPS",
                           limit)}};
}

std::string report(const Group& group, const Item& item, const Fault& fault) {
  std::string text = format("{}: error: kernel '{}', {}: {}", place_of(fault.error.location),
                            group.program.kernel.name, name_of(group, item), fault.error.text);
  for (const Fault::Remark& note : fault.notes) {
    text += format("\n{}: note: {}", place_of(note.location), note.text);
  }
  return text;
}

}  // namespace lanefuse::check
