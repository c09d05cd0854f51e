#pragma once

#include <span>
#include <vector>

#include "backend/device.hpp"
#include "devices/check/memory.hpp"
#include "devices/check/program.hpp"

namespace lanefuse::check {

/// The slots of the items that are alive at once, with arguments and allocations bound into them.
/// Each group of a launch reuses them.
class Frames {
 public:
  Frames(const Program& program, std::span<const backend::Argument> arguments, int count,
         Memory& memory);

  /// Makes local memory undefined again.
  void start_group();
  /// Makes the frame's private memory undefined again, and gives its slots.
  ir::Bits* start_item(int frame);

  [[nodiscard]] std::int64_t local_bytes() const { return local_bytes_; }

 private:
  void bind(const ir::Parameter& parameter, const backend::Argument& argument);
  void bind(const ir::Instruction& allocation);
  void set(int frame, ir::Value value, Pointer pointer);
  Pointer expose(std::string name, backend::Range range, bool writable);
  Pointer allocate_local(std::string name, std::int64_t bytes, std::uint32_t align);
  Pointer allocate_constant(std::string name, std::span<const std::byte> data, std::uint32_t align);
  Pointer allocate_table(const ir::Parameter& parameter, std::span<const backend::Range> entries);

  const Program& program_;
  Memory& memory_;
  std::vector<std::vector<ir::Bits>> slots_;
  std::vector<std::vector<Pointer>> private_memory_;
  std::vector<Pointer> local_memory_;
  std::int64_t local_bytes_ = 0;
};

}  // namespace lanefuse::check
