#include "devices/check/frames.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include "backend/limits.hpp"
#include "support/fail.hpp"

namespace lanefuse::check {

namespace {

using ir::Space;
using Kind = ir::Parameter::Kind;

constexpr std::uint32_t block_alignment = 16;

const Description* describe(const ir::Instruction& allocation, Memory& memory) {
  const std::string_view space = to_string(allocation.result().type.space);
  const std::string& name = allocation.attributes.text;
  return memory.describe(
      name.empty() ? fmt::format("a {} array", space) : fmt::format("{} array '{}'", space, name),
      allocation.location);
}

void require_room_for_private_arrays(const Program& program, int items, std::int64_t available) {
  std::int64_t bytes = 0;
  for (const ir::Instruction* allocation : program.private_allocations) {
    bytes += static_cast<std::int64_t>(allocation->attributes.imm);
  }
  if (bytes <= available / items) return;
  fail<OutOfMemory>(
      "kernel '{}' has {} bytes of private arrays for each of {} items, and check has {} in all; "
      "use smaller arrays or groups",
      program.kernel.name, bytes, items, available);
}

}  // namespace

Frames::Frames(const Program& program, std::span<const backend::Argument> arguments, int count,
               const backend::Traits& traits, Memory& memory)
    : program_(program),
      traits_(traits),
      memory_(memory),
      frames_{{.cells = program.slots.initial}} {
  require_room_for_private_arrays(program, count, traits.memory_bytes);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    bind(program.kernel.parameters[i], arguments[i]);
  }
  memory.watch_buffers();
  for (const ir::Instruction* allocation : program.shared_allocations) bind(*allocation);
  frames_.resize(count, frames_.front());

  std::vector<const Description*> descriptions;
  descriptions.reserve(program.private_allocations.size());
  for (const ir::Instruction* allocation : program.private_allocations) {
    descriptions.push_back(describe(*allocation, memory));
  }
  for (int number = 0; number < count; ++number) {
    frames_[number].number = number;
    for (std::size_t k = 0; k < descriptions.size(); ++k) {
      const ir::Attributes& attributes = program.private_allocations[k]->attributes;
      const AllocationId id =
          memory.allocate(descriptions[k], Space::Private,
                          static_cast<std::int64_t>(attributes.imm), attributes.align, number);
      if (k == 0) frames_[number].private_memory = id;
    }
  }
}

void Frames::start_group() {
  for (const auto& [value, id] : local_memory_) memory_.begin_life(id);
}

Frame& Frames::start_item(int number) {
  for (const auto& [value, id] : local_memory_) cell_of(value, number) = memory_.pointer_to(id);
  AllocationId id = frames_[number].private_memory;
  for (const ir::Instruction* allocation : program_.private_allocations) {
    if ((allocation->attributes.flags & ir::Scoped) != 0) {
      memory_.end_life(id);
    } else {
      memory_.begin_life(id);
      cell_of(allocation->result(), number) = memory_.pointer_to(id);
    }
    ++id;
  }
  return frames_[number];
}

Cell& Frames::cell_of(ir::Value value, int frame) {
  return frames_[frame].cells[program_.slots.slot_of[value.id]];
}

void Frames::bind(const ir::Parameter& parameter, const backend::Argument& argument) {
  const ir::Value value = parameter.value;
  Cell* const cells = &cell_of(value);
  const auto as = [&](std::string_view noun) {
    return memory_.describe(fmt::format("{} '{}'", noun, parameter.name));
  };
  switch (parameter.kind) {
    case Kind::Scalar: {
      if (!value.type.is_vector()) {
        *cells = {argument.bits};
        return;
      }
      const int bytes = itemsize(value.type.element);
      for (int k = 0; k < value.type.lanes; ++k) {
        std::memcpy(&cells[k].bits, &argument.bytes[k * bytes], bytes);
      }
      return;
    }
    case Kind::Buffer: {
      const bool writable = !parameter.read_only && value.type.space != Space::Constant;
      *cells = memory_.pointer_to(memory_.expose(as("buffer"), argument.range, writable));
      cells->bits = memory_.wrap(cells->bits + argument.start);
      return;
    }
    case Kind::Table: *cells = table(parameter, argument.table); return;
    case Kind::Local:
      return bind_local(value, as("local array"), static_cast<std::int64_t>(argument.bits),
                        backend::local_parameter_alignment);
    case Kind::Bytes: *cells = constant(as("parameter"), argument.bytes, block_alignment); return;
  }
}

void Frames::bind(const ir::Instruction& allocation) {
  const ir::Attributes& attributes = allocation.attributes;
  const ir::Value value = allocation.result();
  const Description* description = describe(allocation, memory_);
  if (value.type.space == Space::Local) {
    bind_local(value, description, static_cast<std::int64_t>(attributes.imm), attributes.align);
  } else {
    const auto data = std::as_bytes(std::span(attributes.data));
    cell_of(value) = constant(description, data, attributes.align);
  }
}

void Frames::bind_local(ir::Value value, const Description* description, std::int64_t bytes,
                        std::uint32_t align) {
  local_bytes_ += bytes;
  backend::check_local_memory(program_.kernel.name, local_bytes_, traits_.local_memory_bytes);
  local_memory_.emplace_back(value, memory_.allocate(description, Space::Local, bytes, align));
}

Cell Frames::constant(const Description* description, std::span<const std::byte> data,
                      std::uint32_t align) {
  const AllocationId id = memory_.allocate(description, Space::Constant, std::ssize(data), align);
  std::ranges::copy(data, memory_[id].data);
  return memory_.pointer_to(id);
}

Cell Frames::table(const ir::Parameter& parameter, std::span<const backend::Range> entries) {
  const int width = memory_.pointer_bytes();
  const AllocationId list =
      memory_.allocate(memory_.describe(fmt::format("the list of buffers '{}'", parameter.name)),
                       Space::Constant, std::ssize(entries) * width, block_alignment);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Description* name = memory_.describe(fmt::format("buffer '{}[{}]'", parameter.name, i));
    const Cell entry = memory_.pointer_to(memory_.expose(name, entries[i], !parameter.read_only));
    std::byte* const place = memory_[list].data + i * width;
    std::memcpy(place, &entry.bits, width);
    memory_.note_stored(memory_[list], place, width, entry);
  }
  return memory_.pointer_to(list);
}

}  // namespace lanefuse::check
