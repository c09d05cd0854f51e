#include "backend/limits.hpp"

#include <algorithm>

#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::backend {

namespace {

template <class Exception>
void require_local_memory(std::string_view kernel, std::int64_t bytes, std::int64_t available) {
  if (bytes <= available) return;
  fail<Exception>(
      "kernel '{}' needs {} bytes of local memory, and the device has {}; use smaller local arrays",
      kernel, bytes, available);
}

int widest_atomic_bytes(const ir::Function& kernel) {
  int widest = 0;
  ir::walk(kernel.body, [&](const ir::Instruction& instruction) {
    const ir::Op op = instruction.op;
    if (op == ir::Op::AtomicStore) {
      widest = std::max(widest, instruction.operands[1].type.bytes(kernel.address_bits));
    } else if (is_atomic(op)) {
      widest = std::max(widest, instruction.result().type.bytes(kernel.address_bits));
    }
  });
  return widest;
}

void require_atomics(const ir::Function& kernel, int available_bytes) {
  const int bytes = widest_atomic_bytes(kernel);
  if (bytes <= available_bytes) return;
  fail<CompileError>(
      "kernel '{}' uses an atomic of {} bits, and the device has {}", kernel.name, 8 * bytes,
      available_bytes == 0 ? "no atomics" : fmt::format("none over {}", 8 * available_bytes));
}

void require_types(const ir::Function& kernel, const Traits& traits) {
  const auto require = [&](ir::Type type, ir::Location place) {
    if (type.is_pointer() || supports(traits, type.element)) return;
    fail<CompileError>("{}kernel '{}' uses {}, which the device lacks{}",
                       place.file == nullptr ? "" : fmt::format("{}:{}: ", place.file, place.line),
                       kernel.name, to_string(type.element),
                       type.element == float64 ? "; write constants as in 0.1f" : "");
  };
  ir::walk(kernel.body, [&](const ir::Instruction& instruction) {
    for (const ir::Value value : instruction.results) require(value.type, instruction.location);
    for (const ir::Value value : instruction.operands) require(value.type, instruction.location);
  });
}

}  // namespace

bool supports(const Traits& traits, DType type) {
  if (type == float16) return traits.has_float16;
  if (type == float64) return traits.has_float64;
  return itemsize(type) < 8 || traits.has_int64;
}

std::int64_t local_array_bytes(const ir::Function& kernel) {
  std::int64_t local_bytes = 0;
  ir::walk(kernel.body, [&](const ir::Instruction& instruction) {
    if (instruction.op != ir::Op::Alloc) return;
    if (instruction.result().type.space != ir::Space::Local) return;
    local_bytes = round_up(local_bytes, instruction.attributes.align);
    local_bytes += static_cast<std::int64_t>(instruction.attributes.imm);
  });
  return local_bytes;
}

void check_limits(const ir::Function& kernel, const Traits& traits) {
  const auto [x, y, z] = kernel.group_size;
  if (std::int64_t{x} * y * z > traits.max_group_size) {
    fail<CompileError>(
        "kernel '{}' requires groups of {} x {} x {} items, and the device allows {} in all",
        kernel.name, x, y, z, traits.max_group_size);
  }
  if (kernel.subgroup_size > traits.max_subgroup_size) {
    fail<CompileError>("kernel '{}' requires subgroups of {} items, and the device allows {}",
                       kernel.name, kernel.subgroup_size, traits.max_subgroup_size);
  }
  require_local_memory<CompileError>(kernel.name, local_array_bytes(kernel),
                                     traits.local_memory_bytes);
  require_types(kernel, traits);
  require_atomics(kernel, traits.max_atomic_bytes);
}

void check_local_memory(std::string_view kernel, std::int64_t bytes, std::int64_t available) {
  require_local_memory<InvalidArgument>(kernel, bytes, available);
}

}  // namespace lanefuse::backend
