#pragma once

#include <string_view>

#include "backend/traits.hpp"
#include "ir/function.hpp"

namespace lanefuse::backend {

/// The alignment of the memory behind a Local parameter: that of the widest OpenCL C type.
inline constexpr int local_parameter_alignment = 128;

bool supports(const Traits& traits, DType type);
inline bool has_ieee_floats(const Traits& traits) {
  return traits.rounds_to_nearest && traits.has_nan && traits.has_denormals;
}

inline bool is_atomic(ir::Op op) { return op >= ir::Op::AtomicLoad && op <= ir::Op::AtomicCas; }

/// The local memory that `kernel` allocates itself, padding included.
std::int64_t local_array_bytes(const ir::Function& kernel);

/// Throws CompileError if `kernel` needs larger groups or subgroups, more local memory, wider
/// atomics or other types than `traits` give.
void check_limits(const ir::Function& kernel, const Traits& traits);
/// Throws InvalidArgument if a launch's `bytes` of local memory are more than `available`.
void check_local_memory(std::string_view kernel, std::int64_t bytes, std::int64_t available);

}  // namespace lanefuse::backend
