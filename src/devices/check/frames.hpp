#pragma once

#include <span>
#include <vector>

#include "backend/device.hpp"
#include "devices/check/memory.hpp"
#include "devices/check/program.hpp"

namespace lanefuse::check {

/// The cells and private memory of one item.
struct Frame {
  int number = 0;
  std::vector<Cell> cells;
  /// That of the program's first private allocation; the others follow.
  AllocationId private_memory = 0;
};

/// A frame for each item that is alive at once, with arguments and allocations bound into it. Each
/// group of a launch reuses them.
class Frames {
 public:
  Frames(const Program& program, std::span<const backend::Argument> arguments, int count,
         const backend::Traits& traits, Memory& memory);

  /// These two make local and private memory unset again.
  void start_group();
  Frame& start_item(int number);

 private:
  void bind(const ir::Parameter& parameter, const backend::Argument& argument);
  void bind(const ir::Instruction& allocation);
  Cell& cell_of(ir::Value value, int frame = 0);
  void bind_local(ir::Value value, const Description* description, std::int64_t bytes,
                  std::uint32_t align);
  Cell constant(const Description* description, std::span<const std::byte> data,
                std::uint32_t align);
  Cell table(const ir::Parameter& parameter, std::span<const backend::Range> entries);

  const Program& program_;
  const backend::Traits& traits_;
  Memory& memory_;
  std::vector<Frame> frames_;
  std::vector<std::pair<ir::Value, AllocationId>> local_memory_;
  std::int64_t local_bytes_ = 0;
};

}  // namespace lanefuse::check
