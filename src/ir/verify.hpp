#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "ir/function.hpp"

namespace lanefuse::ir {

/// Passes recurse over regions, so their depth is bounded.
inline constexpr int max_nesting = 200;
/// A short vector of 16 in each lane of the widest subgroup.
inline constexpr int max_lanes = 1024;
inline constexpr int max_subgroup_size = 64;
inline constexpr std::uint64_t max_alloc_bytes = std::uint64_t{1} << 30;
inline constexpr std::uint32_t max_alignment = 4096;

struct Violation {
  /// The instruction's place in the order of `walk`; none if the fault is in the signature.
  std::optional<std::size_t> instruction;
  std::string message;
};

/// The first rule that `function` breaks.
std::optional<Violation> find_violation(const Function& function);

/// Throws CompileError, naming the instruction and the broken rule, unless `function` is legal IR.
void verify(const Function& function);

}  // namespace lanefuse::ir
