#pragma once

// What generated code and the host agree on.

#include <array>
#include <cstddef>
#include <cstdint>

#include "ir/type.hpp"

namespace lanefuse::cpu {

/// The answers to a group's launch queries.
struct GroupState {
  using Triple = std::array<std::int64_t, 3>;

  Triple group_id;
  Triple group_count;
  Triple global_size;
  Triple local_size;
  Triple global_offset;
  std::int64_t dimensions;
};

/// Runs one group. There is a word for each parameter: a number's bits, an address, the address of
/// a short vector's lanes, or for local memory an offset into `scratch`.
using Entry = void (*)(const std::uint64_t* arguments, const GroupState* group, std::byte* scratch);
inline constexpr const char* entry_symbol = "lanefuse_group";

/// Carries out a `print`; `lanes` has those of every operand in order.
void print_values(const char* text, std::size_t text_bytes, const ir::Type* types,
                  std::size_t count, const ir::Bits* lanes) noexcept;
inline constexpr const char* print_symbol = "lanefuse_print";

/// What a kernel's own arrays need of the scratch memory, of which each thread has its own.
struct ScratchNeeds {
  std::int64_t bytes = 0;
  std::int64_t alignment = 1;
};

}  // namespace lanefuse::cpu
