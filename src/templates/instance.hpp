#pragma once

#include <string>
#include <vector>

#include "backend/device.hpp"
#include "support/function_ref.hpp"
#include "templates/schedule.hpp"

namespace lanefuse::templates {

/// An integer that the kernel either takes as an argument or has compiled in.
struct Number {
  int parameter = -1;
  std::int64_t constant = 0;

  [[nodiscard]] bool is(std::int64_t value) const { return parameter < 0 && constant == value; }
};

/// With 32-bit indices, dividing takes a multiplication and a shift.
struct Divisor {
  Number value;
  Number multiplier;
  Number shift;
};

/// The kept dimensions, or the reduced ones. Their positions are numbered row-major.
struct Box {
  Number count;
  /// Of every dimension but the outermost.
  std::vector<Divisor> extents;
};

/// How an index follows the position in a box.
struct Projection {
  /// One stride times the position's number; otherwise a stride for each coordinate.
  bool is_flat = true;
  std::vector<Number> strides;
};

/// The numbers of a Step, and what the template may assume about it.
struct BoundStep {
  /// The pointer of an access, or the value of a Scalar.
  int parameter = -1;
  Number offset;
  Projection kept;
  Projection reduced;
  std::vector<Number> factors;
  Divisor divisor;
  Divisor extent;
  /// It differs among the consecutive elements that an item takes.
  bool varies = false;
  /// Those elements are one aligned run.
  bool is_run = false;
  bool streaming = false;
  /// How many elements ahead of an access its memory is asked for; 0 if it is not.
  Number lead;
};

struct BoundSizes {
  Number chunk;
  Divisor splits;
  Number team_shift;
  Number rows_per_group;
  Number block;
  Divisor blocks;
  Divisor items_across;
  Number depth;
  /// Tiled: their count, how many lie along and across the inner dimension, and the extent across.
  Number tiles;
  Divisor tiles_along;
  Divisor tiles_across;
  Number extent_across;
  /// Row: by dimension.
  std::vector<Number> extents;
};

/// A kernel parameter with its value for this launch.
struct Argument {
  DType type = bool_;
  /// The slot that a pointer points into, or that holds a number; else -1.
  int slot = -1;
  bool is_pointer = false;
  bool is_written = false;
  /// A number's bits, or a pointer's distance in bytes from the slot's element 0.
  ir::Bits bits = 0;
};

class Routine;

/// One launch of a template. Code is generated from everything but the values of its arguments and
/// the numbers in `kernel` and `schedule.sizes`; instances that agree on the rest have the same
/// key.
struct Instance {
  FusedKernel kernel;
  Arrangement arrangement;
  Schedule schedule;
  /// If there is one, it takes the place of `schedule.structure.kind`.
  std::shared_ptr<Routine> routine;
  std::string key;
  std::vector<Argument> arguments;

  Box kept;
  Box reduced;
  BoundSizes sizes;
  std::vector<BoundStep> main;
  std::vector<BoundStep> epilogue;
  int access_bytes = 16;
  /// It only serves another launch.
  bool is_auxiliary = false;

  [[nodiscard]] DType index_type() const { return schedule.structure.wide_indices ? int64 : int32; }
  [[nodiscard]] backend::Grid grid() const;
  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] int argument_bytes() const;
};

/// Makes a slot for that many elements.
using Temporary = FunctionRef<int(DType, std::int64_t)>;

/// What the address of such a slot is a multiple of.
constexpr int slot_alignment = 256;

/// The launches that do a kernel's work, not yet bound: itself, any that rearrange its small
/// operands before it, and any that merge its partial totals after it.
std::vector<Instance> instantiate(FusedKernel kernel, const backend::Traits& traits,
                                  Temporary temporary);

/// Decides which numbers are arguments, and fills in the key.
void bind(Instance& instance, const backend::Traits& traits);

ir::Function generate(const Instance& instance);

}  // namespace lanefuse::templates
