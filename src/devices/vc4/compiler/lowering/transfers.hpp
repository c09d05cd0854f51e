#pragma once

// Records the moves between registers, the QPU's rows of the VPM and memory. Rows are counted from
// the QPU's first, and addresses and other numbers are u32.

#include "devices/vc4/compiler/lowering/resources.hpp"

namespace lanefuse::vc4::compiler {

class Transfers {
 public:
  /// For elements of that many bytes.
  Transfers(int bytes, Resources& resources) : bytes_(bytes), resources_(resources) {}

  /// No transfer may still be reading the row, which is `row` plus `more`.
  void write_row(lang::Expr value, lang::Expr row, lang::Expr more) const;
  [[nodiscard]] lang::Exprs read_rows(ir::Type type, int first, int count) const;

  /// Elements of a row of the VPM.
  struct Run {
    lang::Expr first;
    lang::Expr count;
  };

  /// Starts storing a run of row 0, with elements `stride` bytes apart; only words may have gaps.
  /// It first waits for the store before, unless it `is_idle`.
  void store_run(Run run, lang::Expr address, std::uint32_t stride, bool is_idle) const;
  /// Likewise `count` rows of `length` elements, with `gap` bytes between them in memory.
  void store_rows(int first, lang::Expr count, int length, lang::Expr address, lang::Expr gap,
                  bool is_idle) const;

  /// These two wait for what they load.
  void load_run(lang::Expr row, Run run, lang::Expr address) const;
  /// The pitch is in bytes, and must be one that `can_load_with`.
  void load_rows(int first, int count, int length, lang::Expr address, lang::Expr pitch) const;
  static lang::Expr can_load_with(lang::Expr pitch);

 private:
  [[nodiscard]] lang::Expr row_field(lang::Expr row, int shift) const;
  /// The word that an element starts in, and its place within that.
  [[nodiscard]] lang::Expr column(lang::Expr element) const;
  [[nodiscard]] lang::Expr place(lang::Expr element) const;

  int bytes_;
  Resources& resources_;
};

}  // namespace lanefuse::vc4::compiler
