#pragma once

// How a kernel's arguments reach it: what the source declares and what a launch packs.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "backend/c_writer.hpp"
#include "ir/function.hpp"

namespace lanefuse::cuda {

/// The most that every supported GPU accepts.
inline constexpr int max_parameter_bytes = 4096;

/// The first parameter of every kernel: what CUDA's own grid cannot say.
struct LaunchBlock {
  std::array<std::int64_t, 3> global;
  std::array<std::int64_t, 3> offset;
  /// A grid too tall for CUDA runs in pieces.
  std::array<std::uint32_t, 3> first_group;
  std::array<std::uint32_t, 3> last_group;
  std::array<std::uint32_t, 3> last_group_size;
  std::uint32_t dimensions;
};

/// Where one argument lies among the packed parameters.
struct Field {
  ir::Parameter::Kind kind;
  int offset;
  int bytes;
};

struct Signature {
  /// Throws CompileError if the parameters are too large.
  explicit Signature(const ir::Function& kernel);

  std::string entry_name;
  std::vector<Field> fields;
  int bytes = sizeof(LaunchBlock);
};

struct Declarations {
  /// The parameter list, without its brackets.
  std::string text;
  std::vector<backend::Lanes> values;
  /// A Local parameter is an offset into the array `dynamic_local`.
  bool uses_dynamic_local = false;
};

Declarations declare_parameters(const ir::Function& kernel);

}  // namespace lanefuse::cuda
