#pragma once

#include "templates/histogram/format.hpp"
#include "templates/totals.hpp"

namespace lanefuse::templates::histogram {

/// A table of bins in device memory, as the slots of its fields and the parameters that they
/// become.
struct Table {
  std::vector<int> slots;
  /// A slot with a power of two of locks, which the bins share; or -1.
  int locks = -1;
  std::int64_t lock_count = 0;
  /// For partial counts, or -1: a slot with each in 16 bits, which halves the traffic. Only a count
  /// too large for that is in the field.
  int brief = -1;

  static Table make(const BinFormat& format, std::int64_t count, Temporary temporary);
  void bind(Bindings& bindings, const BinFormat& format, bool is_written);

  std::vector<int> pointers;
  int brief_pointer = -1;
  int locks_pointer = -1;
  Number lock_mask;
};

/// What an input gives one histogram.
struct Entry {
  /// Meaningless unless `valid`.
  Expr bin;
  Expr valid;
  Exprs values;
};

/// The code that reads and updates a table of bins.
class Bins {
 public:
  /// In local memory, with a lock for each if the format needs them.
  Bins(const BinFormat& format, std::int64_t count);
  Bins(const BinFormat& format, const Frame& frame, const Table& table);

  /// These are not atomic. `clear` also opens the lock of a bin in local memory.
  [[nodiscard]] Totals get(Expr index) const;
  void set(Expr index, const Totals& totals) const;
  void clear(Expr index) const;

  /// Only these two know of brief counts. The items of a group share out the second.
  [[nodiscard]] std::vector<Totals> get_all(const Exprs& indices) const;
  void set_all(const Frame& frame, Expr first, Expr count, FunctionRef<Totals(Expr)> totals) const;

  /// Does nothing where `active` exists and is false. Unless updates are plain, a whole subgroup
  /// must arrive together.
  void update(Expr index, const Totals& values, Expr active = {}) const;

 private:
  [[nodiscard]] Expr address(std::size_t field, Expr index) const;
  [[nodiscard]] Expr combined(const Field& field, Expr word, const Totals& values) const;
  void swap(const Field& field, Expr place, const Totals& values, Expr active) const;
  void exchange(const Field& field, Expr place, const Totals& values, Expr active) const;
  void update_under_lock(Expr index, const Totals& values, Expr active) const;

  const BinFormat& format_;
  Exprs fields_;
  Expr brief_;
  Expr locks_;
  Expr lock_mask_;
};

Totals combine(const BinFormat& format, const Totals& a, const Totals& b);
/// An input as the bins' types. One that has no values counts 1.
Totals as_bin(const BinFormat& format, const Exprs& values);
Expr is_neutral(const BinFormat& format, const Totals& totals);

/// The items of a group share out the numbers below `count`.
void for_each_shared(const Frame& frame, Expr count, FunctionRef<void(Expr)> body, int unroll = 1);

}  // namespace lanefuse::templates::histogram
