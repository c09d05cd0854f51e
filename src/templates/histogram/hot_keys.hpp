#pragma once

#include "templates/histogram/bins.hpp"

namespace lanefuse::templates::histogram {

/// Updates of one bin take turns, so a key that is even 1% of the input would set the pace. Each
/// group estimates the skew from a sample of its own inputs, and gives each frequent key rows of
/// bins in local memory, in proportion to its share. A row has a bin for each lane.
class HotKeys {
 public:
  static constexpr int max_rows = 64;
  /// The local memory that it takes besides the rows.
  static std::int64_t table_bytes(int group_size);

  /// `sample` is this item's key, or negative if it has none. Ends with a barrier.
  HotKeys(const Frame& frame, int rows, Expr sample);

  /// The same for the whole group.
  [[nodiscard]] Expr any() const { return any_; }
  /// This lane's place among the rows, which is negative if the key is not hot.
  [[nodiscard]] Expr place_of(Expr key) const;
  /// After a barrier: visits each row's total, with all items together. The rows begin at `first`.
  void drain(const BinFormat& format, const Bins& rows, Expr first,
             FunctionRef<void(const Entry&)> visit) const;

 private:
  void grant_rows(Expr votes, Expr taken) const;

  const Frame& frame_;
  int slots_;
  int rows_;
  /// By slot: the key that has it or -1; and that key's first place and a mask for the others, in
  /// 16 bits each.
  Expr keys_;
  Expr grants_;
  /// By row: its key, or -1.
  Expr row_keys_;
  Expr any_;
};

}  // namespace lanefuse::templates::histogram
