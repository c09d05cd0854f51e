#include "devices/check/frames.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include "backend/limits.hpp"

namespace lanefuse::check {

namespace {

using Kind = ir::Parameter::Kind;

constexpr std::uint32_t block_alignment = 16;

std::string name_of(const ir::Instruction& allocation) {
  const std::string_view space = to_string(allocation.result().type.space);
  const std::string& name = allocation.attributes.text;
  return name.empty() ? fmt::format("a {} array", space)
                      : fmt::format("{} array '{}'", space, name);
}

}  // namespace

Frames::Frames(const Program& program, std::span<const backend::Argument> arguments, int count,
               Memory& memory)
    : program_(program), memory_(memory), slots_{program.initial_slots}, private_memory_(count) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    bind(program.kernel.parameters[i], arguments[i]);
  }
  for (const ir::Instruction* allocation : program.allocations) bind(*allocation);
  slots_.resize(count, slots_.front());
  for (const ir::Instruction* allocation : program.allocations) {
    if (allocation->result().type.space != ir::Space::Private) continue;
    const auto bytes = static_cast<std::int64_t>(allocation->attributes.imm);
    for (int frame = 0; frame < count; ++frame) {
      const Pointer own =
          memory.allocate(name_of(*allocation), bytes, allocation->attributes.align);
      private_memory_[frame].push_back(own);
      set(frame, allocation->result(), own);
    }
  }
}

void Frames::start_group() {
  for (const Pointer pointer : local_memory_) memory_.refill_with_poison(pointer);
}

ir::Bits* Frames::start_item(int frame) {
  for (const Pointer pointer : private_memory_[frame]) memory_.refill_with_poison(pointer);
  return slots_[frame].data();
}

void Frames::bind(const ir::Parameter& parameter, const backend::Argument& argument) {
  const ir::Value value = parameter.value;
  const auto name = [&](std::string_view noun) {
    return fmt::format("{} '{}'", noun, parameter.name);
  };
  switch (parameter.kind) {
    case Kind::Scalar: {
      ir::Bits* lanes = &slots_[0][program_.slot_of[value.id]];
      const int bytes = itemsize(value.type.element);
      if (!value.type.is_vector()) {
        *lanes = argument.bits;
        return;
      }
      for (int k = 0; k < value.type.lanes; ++k) {
        std::memcpy(lanes + k, &argument.bytes[k * bytes], bytes);
      }
      return;
    }
    case Kind::Buffer: {
      const bool writable = !parameter.read_only && value.type.space != ir::Space::Constant;
      Pointer pointer = expose(name("buffer"), argument.range, writable);
      pointer.address = memory_.wrap(pointer.address + argument.start);
      return set(0, value, pointer);
    }
    case Kind::Table: return set(0, value, allocate_table(parameter, argument.table));
    case Kind::Local:
      return set(0, value,
                 allocate_local(name("local array"), static_cast<std::int64_t>(argument.bits),
                                backend::local_parameter_alignment));
    case Kind::Bytes:
      return set(0, value, allocate_constant(name("parameter"), argument.bytes, block_alignment));
  }
}

void Frames::bind(const ir::Instruction& allocation) {
  const ir::Attributes& attributes = allocation.attributes;
  const ir::Value value = allocation.result();
  if (value.type.space == ir::Space::Local) {
    const auto bytes = static_cast<std::int64_t>(attributes.imm);
    set(0, value, allocate_local(name_of(allocation), bytes, attributes.align));
  } else if (value.type.space == ir::Space::Constant) {
    const auto data = std::as_bytes(std::span(attributes.data));
    set(0, value, allocate_constant(name_of(allocation), data, attributes.align));
  }
}

void Frames::set(int frame, ir::Value value, Pointer pointer) {
  const Slot slot = program_.slot_of[value.id];
  slots_[frame][slot] = pointer.address;
  slots_[frame][slot + 1] = pointer.allocation;
}

Pointer Frames::expose(std::string name, backend::Range range, bool writable) {
  return memory_.expose({std::move(name), range.address(), range.bytes, writable});
}

Pointer Frames::allocate_local(std::string name, std::int64_t bytes, std::uint32_t align) {
  local_bytes_ += bytes;
  return local_memory_.emplace_back(memory_.allocate(std::move(name), bytes, align));
}

Pointer Frames::allocate_constant(std::string name, std::span<const std::byte> data,
                                  std::uint32_t align) {
  const Pointer pointer = memory_.allocate(std::move(name), std::ssize(data), align, false);
  std::ranges::copy(data, memory_.contents(pointer));
  return pointer;
}

Pointer Frames::allocate_table(const ir::Parameter& parameter,
                               std::span<const backend::Range> entries) {
  const int width = memory_.pointer_bytes();
  const Pointer table = memory_.allocate(fmt::format("the list of buffers '{}'", parameter.name),
                                         std::ssize(entries) * width, block_alignment, false);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const std::string name = fmt::format("buffer '{}[{}]'", parameter.name, i);
    const Pointer entry = expose(name, entries[i], !parameter.read_only);
    memory_.write_pointer(memory_.contents(table) + i * width, entry);
  }
  return table;
}

}  // namespace lanefuse::check
