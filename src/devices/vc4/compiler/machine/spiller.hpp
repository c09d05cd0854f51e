#pragma once

#include <optional>
#include <span>

#include "devices/vc4/binary.hpp"
#include "devices/vc4/compiler/machine/code.hpp"

namespace lanefuse::vc4::compiler {

/// Keeps virtual registers elsewhere: a constant nowhere, the first others in the rows of the VPM
/// that the QPU has to spare, and the rest in scratch memory.
class Spiller {
 public:
  /// This many registers at the end of file B are its own once it `has_memory`.
  static constexpr int reserved_registers = 4;

  Spiller(Code& code, Binary& binary) : code_(code), binary_(binary) {}

  [[nodiscard]] bool has_memory() const { return staging_row_.has_value(); }
  /// For each virtual register, the operation that can make it again at any time, if there is one.
  [[nodiscard]] std::vector<std::optional<Operation>> constants() const;

  /// Those that are used most come first. Each use gets a new register with a short life.
  void spill(std::span<const std::uint32_t> registers);

 private:
  struct Home {
    bool is_spilled = false;
    std::optional<Operation> constant;
    std::optional<int> row;
    std::uint32_t offset = 0;
  };

  void reserve_memory();
  Home new_home();
  void rewrite(std::span<Operation> group);
  void write_sum(Operand port, std::uint32_t bits, Operand base);
  void fetch(Operand to, const Home& home);
  void put(Operand from, const Home& home);

  Code& code_;
  Binary& binary_;
  /// Through which values pass to and from memory.
  std::optional<int> staging_row_;
  int row_limit_ = 0;
  std::vector<Home> homes_;
  std::vector<Operation> rewritten_;
};

}  // namespace lanefuse::vc4::compiler
