#pragma once

// What the host must know to launch a kernel that has been lowered for OpenCL.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lang/expr.hpp"

namespace lanefuse::opencl {

/// One parameter in OpenCL C, and where a launch finds its value.
struct Slot {
  enum class Source : std::int32_t {
    // Of the argument `index`.
    Number,        // its lane `lane`
    Buffer,        // the allocation
    BufferOffset,  // where in that the pointer starts
    Local,
    BlockOffset,  // where in the block its bytes or its table start
    // The block holds what a launch cannot pass directly.
    Block,
    Pool,  // allocation `index` of those that tables point into
    Constants,
    PrintLog,
    // Of the dimension `index`.
    GlobalSize,
    GlobalOffset,
    LocalSize,
    GroupCount,
    FirstGroup,  // of the piece being launched
    Dimensions,
  };

  Source source = Source::Number;
  std::int32_t index = 0;
  std::int32_t lane = 0;
  /// Of a number; 0 for a pointer.
  std::int32_t bytes = 0;
  /// Where in the block a number goes instead, if the device takes too few parameters.
  std::int32_t spilled_at = -1;

  friend bool operator==(const Slot&, const Slot&) = default;
};

/// OpenCL 1.x runs only whole groups, of a size that the built kernel allows.
enum class Launching : std::int32_t {
  RoundedUp,  // the items that should not exist know it
  InPieces,   // partial groups are launched apart, as smaller ones
  Serial,     // one item does the work of a whole group
};

struct Interface {
  struct Facts {
    Launching launching = Launching::RoundedUp;
    std::int32_t spilled_bytes = 0;
    /// So that a serial form can be made later with the same results.
    std::int64_t is_fast_math = 0;
    /// What the kernel allocates itself.
    std::int64_t local_bytes = 0;
  };

  Facts facts;
  std::vector<Slot> slots;
  /// The kernel's constant data. It is in a buffer because a pointer that may come from either
  /// this or a parameter must have one address space, and the constant one is small.
  std::string constants;

  /// Records the parameter for `slot`, unless the function has it. Until spilling, parameters and
  /// slots correspond one to one.
  lang::Expr request(Slot slot, ir::Type type);
};

/// All that is kept of a compiled kernel.
struct Code {
  Interface interface;
  std::string source;
  std::string build_options;
  /// The driver's; may be empty.
  std::string binary;

  /// For this build of Lanefuse alone.
  [[nodiscard]] std::string serialise() const;
  /// Throws CompileError if `bytes` are cut short.
  static Code parse(std::string_view bytes);
};

}  // namespace lanefuse::opencl
