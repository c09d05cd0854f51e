#include "devices/cuda/executable.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "backend/limits.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::cuda {

namespace {

using Kind = ir::Parameter::Kind;

constexpr std::int64_t max_groups = std::numeric_limits<std::int32_t>::max();
constexpr std::uint32_t max_groups_in_y_and_z = 65535;
constexpr std::int64_t max_items_in_z = 64;

/// The keys of cuLaunchKernel's `extra` list.
enum class Extra : std::uintptr_t { End, BufferPointer, BufferSize };

void* key(Extra extra) { return reinterpret_cast<void*>(extra); }

}  // namespace

void Executable::Unload::operator()(Module module) const noexcept {
  const Queue::Use use(*queue);
  queue->driver.stream_synchronize(use.stream);
  queue->driver.module_unload(module);
}

Executable::Executable(Queue& queue, const Hardware& hardware, const ir::Function& kernel,
                       const Code& code)
    : queue_(queue),
      name_(kernel.name),
      signature_(kernel),
      module_(nullptr, Unload{&queue}),
      dynamic_local_bytes_(code.dynamic_local_bytes),
      local_memory_limit_(hardware.shared_memory_bytes) {
  const auto takes = [&](Kind kind) {
    return std::ranges::find(signature_.fields, kind, &Field::kind) != signature_.fields.end();
  };
  takes_tables_ = takes(Kind::Table);

  const Driver& driver = queue.driver;
  const Queue::Use use = queue.use();
  const auto check = [&, action = fmt::format("load kernel '{}'", name_)](Status status) {
    queue.check(status, action);
  };
  Module module = nullptr;
  check(driver.module_load(&module, code.contents.c_str()));
  module_.reset(module);
  check(driver.module_function(&function_, module, signature_.entry_name.c_str()));
  check(driver.function_attribute(&max_group_size_, FunctionAttribute::MaxThreads, function_));
  check(driver.function_attribute(&static_local_bytes_, FunctionAttribute::StaticSharedBytes,
                                  function_));
  if (dynamic_local_bytes_ > 0 || takes(Kind::Local)) {
    check(
        driver.function_set_attribute(function_, FunctionAttribute::MaxDynamicSharedBytes,
                                      static_cast<int>(local_memory_limit_ - static_local_bytes_)));
  }
}

std::int64_t Executable::pack(std::byte* block, std::span<const backend::Argument> arguments,
                              Address tables) const {
  std::int64_t local_bytes = dynamic_local_bytes_;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const backend::Argument& argument = arguments[i];
    const Field& field = signature_.fields[i];
    std::uint64_t word = argument.bits;
    if (field.kind == Kind::Buffer) {
      word = address_of(argument.range.allocation) + argument.range.offset + argument.start;
    } else if (field.kind == Kind::Table) {
      word = tables;
      tables += argument.table.size() * sizeof(Address);
    } else if (field.kind == Kind::Local) {
      word = round_up(local_bytes, backend::local_parameter_alignment);
      local_bytes = static_cast<std::int64_t>(word + argument.bits);
    }
    const std::span bytes =
        argument.bytes.empty() ? std::as_bytes(std::span(&word, 1)) : argument.bytes;
    std::memcpy(block + field.offset, bytes.data(),
                std::min<std::size_t>(field.bytes, bytes.size()));
  }
  return local_bytes;
}

LaunchBlock Executable::describe(const backend::Grid& grid) const {
  LaunchBlock block{.global = grid.global, .offset = grid.offset};
  block.dimensions = grid.dimensions;
  for (int d = 0; d < 3; ++d) {
    const std::int64_t last = (grid.global[d] - 1) / grid.local[d];
    if (last >= max_groups) {
      fail<InvalidArgument>(
          "kernel '{}' was launched with {} groups in dimension {}, and cuda allows {}; use larger "
          "groups",
          name_, last + 1, d, max_groups);
    }
    block.last_group[d] = last;
    block.last_group_size[d] = grid.global[d] - last * grid.local[d];
  }
  if (grid.local[2] > max_items_in_z) {
    fail<InvalidArgument>(
        "kernel '{}' was launched with groups of {} items in dimension 2, and cuda allows {}",
        name_, grid.local[2], max_items_in_z);
  }
  return block;
}

void Executable::launch(Stream stream, const backend::Grid& grid,
                        std::span<const backend::Argument> arguments, Address tables) const {
  ensure(arguments.size() == signature_.fields.size(), "a launch with missing arguments");
  alignas(16) std::array<std::byte, max_parameter_bytes> packed;
  const std::int64_t local_bytes = pack(packed.data(), arguments, tables);
  backend::check_local_memory(name_, static_local_bytes_ + local_bytes, local_memory_limit_);
  std::size_t packed_bytes = signature_.bytes;
  std::array<void*, 5> extra = {key(Extra::BufferPointer), packed.data(), key(Extra::BufferSize),
                                &packed_bytes, key(Extra::End)};

  LaunchBlock block = describe(grid);
  auto& first = block.first_group;
  const auto& last = block.last_group;
  const auto piece = [&](int d) { return std::min(last[d] - first[d] + 1, max_groups_in_y_and_z); };
  for (first[2] = 0; first[2] <= last[2]; first[2] += max_groups_in_y_and_z) {
    for (first[1] = 0; first[1] <= last[1]; first[1] += max_groups_in_y_and_z) {
      std::memcpy(packed.data(), &block, sizeof block);
      const Status status = queue_.driver.launch(function_, last[0] + 1, piece(1), piece(2),
                                                 grid.local[0], grid.local[1], grid.local[2],
                                                 local_bytes, stream, nullptr, extra.data());
      if (status != Status::Success) queue_.check(status, fmt::format("launch kernel '{}'", name_));
    }
  }
}

}  // namespace lanefuse::cuda
