#pragma once

// A compiled kernel, and what it expects of a launch.

#include <cstdint>
#include <string>
#include <vector>

namespace lanefuse::vc4 {

/// The capacity of the `backend::PrintLog`: 1 MiB.
inline constexpr std::uint32_t print_log_words = 1 << 18;

/// A word that each QPU is given. They are read once, in order, at the start.
struct Uniform {
  enum class Kind : std::uint8_t {
    /// The bits of scalar parameter `index`, which has at most 32, zero-extended.
    Value,
    /// Of parameter `index`: a buffer's start, a table of bus addresses, this QPU's local memory,
    /// or a copy of a block, vector or 64-bit number. One past the last is the log of `print`.
    Address,
    /// Of `Binary::constants`, with a readable word there even if those are empty.
    Constants,
    /// Of this QPU's own `Binary::scratch_bytes`.
    Scratch,
    /// Along dimension `index`.
    GlobalSize,
    LocalSize,
    GroupCount,
    GlobalOffset,
    /// The id of this QPU's first group along dimension `index`.
    FirstGroup,
    /// How many groups it runs, at least one. They follow each other with dimension 0 fastest.
    Groups,
    Dimensions,
    /// From 0. QPU 0 waits for the others, and then interrupts the host.
    QpuIndex,
    /// How many run this launch.
    QpuCount,
    /// `QpuIndex` times `Binary::vpm_rows`.
    FirstVpmRow,
  };

  Kind kind = Kind::Value;
  int index = 0;

  friend bool operator==(const Uniform&, const Uniform&) = default;
};

/// Where an instruction came from.
struct Origin {
  /// Into `Binary::files`, or -1 if it is not known.
  int file = -1;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  /// It loads a value that stands for one that is undefined, whose use the emulator reports.
  bool is_undefined = false;
};

struct Binary {
  /// It runs at any address.
  std::vector<std::uint64_t> code;
  /// One for each instruction.
  std::vector<Origin> origins;
  std::vector<std::string> files;

  std::vector<Uniform> uniforms;
  /// These two need the alignment of any allocation: 4,096 bytes at most.
  std::vector<std::uint8_t> constants;
  /// Local arrays, private arrays and spills.
  std::int64_t scratch_bytes = 0;
  std::uint32_t alignment = 64;
  /// The part of the scratch memory that counts against `Traits::local_memory_bytes`.
  std::int64_t local_bytes = 0;

  /// Of an entry of a table. At 8, the upper word is 0.
  int pointer_bytes = 4;

  /// Each QPU has this many of its own, so no more than `vc4::vpm_rows` over that may run.
  int vpm_rows = 1;
  /// The kernel cannot tell how its items are grouped. A launch must then make groups of one row or
  /// part of one, of any multiple of 16 items, and does best with few long ones.
  bool takes_rows = false;
};

}  // namespace lanefuse::vc4
