#include "devices/cpu/launch.hpp"

#include <algorithm>
#include <memory_resource>

#include "backend/denormals.hpp"
#include "backend/limits.hpp"
#include "passes/grouping.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::cpu {

namespace {

using Kind = ir::Parameter::Kind;

constexpr std::int64_t widest_alignment = backend::local_parameter_alignment;

template <class T>
std::uint64_t address_of(const T* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

/// The memory that one launch needs. The usual launch needs so little that it fits on the stack.
class Arena {
 public:
  template <class T>
  T* take(std::size_t count, std::size_t alignment = alignof(T)) {
    try {
      return static_cast<T*>(resource_.allocate(count * sizeof(T), alignment));
    } catch (const std::bad_alloc&) {
      fail<OutOfMemory>("cannot allocate {} bytes for a launch's arguments and its groups' arrays",
                        count * sizeof(T));
    }
  }

 private:
  std::array<std::byte, 2048> first_;
  std::pmr::monotonic_buffer_resource resource_{first_.data(), first_.size(),
                                                std::pmr::new_delete_resource()};
};

std::uint64_t word_for(const ir::Parameter& parameter, const backend::Argument& argument,
                       Arena& arena) {
  if (parameter.kind == Kind::Buffer) return address_of(argument.range.address()) + argument.start;
  if (parameter.kind == Kind::Table) {
    auto* table = arena.take<std::byte*>(argument.table.size());
    std::ranges::transform(argument.table, table, &backend::Range::address);
    return address_of(table);
  }
  if (parameter.kind == Kind::Bytes) {
    auto* block = arena.take<std::byte>(argument.bytes.size(), widest_alignment);
    std::ranges::copy(argument.bytes, block);
    return address_of(block);
  }
  return parameter.value.type.is_vector() ? address_of(argument.bytes.data()) : argument.bits;
}

/// As many items as the launch's own group, so that the work is cut as finely, in longer rows.
GroupState::Triple in_rows(const backend::Grid& grid) {
  const auto [x, y, z] = grid.local;
  const std::int64_t row = std::max(x, std::min(x * y * z, grid.global[0]));
  const std::int64_t rows = x * y * z / row;
  return {row, std::min(y, rows), std::max<std::int64_t>(1, rows / y)};
}

void run_groups(Entry entry, const std::uint64_t* words, GroupState group, std::byte* scratch,
                std::int64_t begin, std::int64_t end) {
  GroupState::Triple& id = group.group_id;
  const GroupState::Triple& count = group.group_count;
  id = {begin % count[0], begin / count[0] % count[1], begin / count[0] / count[1]};
  for (std::int64_t next = begin; next < end; ++next) {
    entry(words, &group, scratch);
    for (int d = 0; d < 3 && ++id[d] == count[d]; ++d) id[d] = 0;
  }
}

}  // namespace

CpuExecutable::CpuExecutable(const ir::Function& kernel, ScratchNeeds scratch,
                             std::shared_ptr<const Linker::Code> code)
    : name_(kernel.name),
      parameters_(kernel.parameters),
      local_bytes_(backend::local_array_bytes(kernel)),
      flush_denormals_(kernel.flush_denormals),
      prefers_rows_(passes::prefers_rows(kernel)),
      scratch_(scratch),
      code_(std::move(code)) {}

void CpuExecutable::launch(const backend::Grid& grid, std::span<const backend::Argument> arguments,
                           ThreadPool& pool) const {
  Arena arena;
  auto* words = arena.take<std::uint64_t>(arguments.size());
  const std::int64_t locals_start = round_up(scratch_.bytes, widest_alignment);
  std::int64_t locals_bytes = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (parameters_[i].kind != Kind::Local) {
      words[i] = word_for(parameters_[i], arguments[i], arena);
      continue;
    }
    const auto bytes = static_cast<std::int64_t>(arguments[i].bits);
    backend::check_local_memory(name_, local_bytes_ + locals_bytes + bytes, local_memory_bytes);
    words[i] = locals_start + locals_bytes;
    locals_bytes += round_up(bytes, widest_alignment);
  }

  GroupState group = {{},          {},
                      grid.global, prefers_rows_ ? in_rows(grid) : grid.local,
                      grid.offset, grid.dimensions};
  std::int64_t groups = 1;
  for (int d = 0; d < 3; ++d)
    groups *= group.group_count[d] = ceil_div(grid.global[d], group.local_size[d]);

  const std::int64_t seats = std::min<std::int64_t>(groups, pool.threads());
  const std::int64_t needed = locals_start + locals_bytes;
  // A core prefetches up to the end of a page, and would take lines that another is writing.
  constexpr std::int64_t page = 4096;
  const std::int64_t alignment =
      std::max(scratch_.alignment, seats > 1 && needed > 0 ? page : widest_alignment);
  const std::int64_t share = round_up(needed, alignment);
  auto* scratch = arena.take<std::byte>(share * seats, alignment);
  pool.run(groups, [&](int seat, std::int64_t begin, std::int64_t end) {
    const backend::FlushingDenormals mode(flush_denormals_);
    run_groups(code_->entry, words, group, scratch + seat * share, begin, end);
  });
}

}  // namespace lanefuse::cpu
