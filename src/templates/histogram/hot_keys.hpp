#pragma once

#include "templates/histogram/bins.hpp"

namespace lanefuse::templates::histogram {

/// Updates of one bin take turns, so a key that is even 1% of the input would set the pace. Each
/// group estimates the skew from a sample of its own inputs, and gives every frequent key a row of
/// bins in local memory, one for each lane.
class HotKeys {
 public:
  /// The local memory that it takes besides the rows.
  static std::int64_t table_bytes(int group_size);

  /// `sample` is this item's key, or negative if it has none. Ends with a barrier.
  HotKeys(const Frame& frame, int rows, Expr sample);

  /// This lane's place among the rows, which is negative if the key is not hot.
  [[nodiscard]] Expr place_of(Expr key) const;
  /// After a barrier: visits each hot key with the total of its row. The rows begin at `first`.
  void drain(const BinFormat& format, const Bins& rows, Expr first,
             FunctionRef<void(Expr, const Totals&)> visit) const;

 private:
  const Frame& frame_;
  int slots_;
  /// By slot: the key that has claimed it or -1, and that key's row or -1.
  Expr keys_;
  Expr rows_;
  Expr any_;
};

}  // namespace lanefuse::templates::histogram
