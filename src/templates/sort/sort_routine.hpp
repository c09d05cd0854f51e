#pragma once

// What the sorting templates share. They move keys as they are, and compare their ordinals.

#include <algorithm>

#include "support/integers.hpp"
#include "templates/routine.hpp"
#include "templates/totals.hpp"

namespace lanefuse::templates {

/// Dense rows of keys, and of the positions that they started at. Either slot may be -1: a list
/// that is read then has its keys where they started, and one that is written goes without.
struct KeyList {
  int keys = -1;
  int order = -1;
  DType order_type = int32;
};

/// One launch's part in a sort.
struct SortJob {
  enum class Kind : std::uint8_t {
    Sort,   // sorts whole rows
    Count,  // fills `table` with how often each digit occurs in each chunk
    Move,   // partitions stably by the digit, given the running totals of that table
  };

  Kind kind = Kind::Sort;
  DType type = bool_;
  bool descending = false;
  std::int64_t rows = 1;
  std::int64_t length = 1;
  KeyList from;
  KeyList to;
  /// The bits of the ordinal that it goes by.
  int shift = 0;
  int bits = 0;
  std::int64_t chunk = 1;
  /// By row, digit and chunk, of the index type. A Move of rows with one chunk may do without.
  int table = -1;

  [[nodiscard]] std::int64_t chunks() const { return ceil_div(length, chunk); }
  [[nodiscard]] DType ordinal_type() const { return itemsize(type) == 8 ? uint64 : uint32; }
  [[nodiscard]] bool is_wide() const {
    const std::int64_t entries = kind == Kind::Sort ? 0 : chunks() << bits;
    return rows * std::max(length, entries) > 1 << 30;
  }
  [[nodiscard]] DType index_type() const { return is_wide() ? int64 : int32; }
};

class SortRoutine : public Routine {
 public:
  explicit SortRoutine(const SortJob& job);

  void bind(Bindings& bindings) override;

 protected:
  /// A chunk of a row. Its range counts from the row's first element, which is number `origin`.
  struct Unit {
    Expr row;
    Expr chunk;
    Expr origin;
    Range range;
  };

  [[nodiscard]] const SortJob& job() const { return job_; }
  [[nodiscard]] Expr rows(const Frame& frame) const { return frame[rows_]; }
  [[nodiscard]] Expr length(const Frame& frame) const { return frame[length_]; }
  [[nodiscard]] Expr shift(const Frame& frame) const { return frame[shift_]; }
  [[nodiscard]] Unit own_unit(const Frame& frame) const;

  /// An unsigned number that is less for a key that comes earlier, and equal for keys that tie.
  [[nodiscard]] Expr ordinal(Expr key) const;
  /// As a uint32.
  [[nodiscard]] Expr digit(Expr key, Expr shift, int bits) const;

  [[nodiscard]] Expr key_at(const Frame& frame, Expr origin, Expr position) const;
  [[nodiscard]] Expr order_at(const Frame& frame, Expr origin, Expr position) const;
  /// Writes whichever of the two is wanted.
  void put(const Frame& frame, Expr index, Expr key, Expr order) const;
  [[nodiscard]] Expr table_entry(const Frame& frame, const Unit& unit, Expr digit) const;

 private:
  SortJob job_;
  KeyList from_;
  KeyList to_;
  int table_ = -1;
  Number rows_;
  Number length_;
  Number shift_;
  Number chunk_;
  Divisor chunks_;
};

/// An array in local memory.
class LocalArray {
 public:
  LocalArray(DType type, std::int64_t count, const char* name)
      : type_(type), base_(lang::allocate(ir::Space::Local, type, count, name)) {}

  /// The part from `first` on. Constant steps from one address become part of each instruction.
  [[nodiscard]] LocalArray from(lang::Term first) const {
    LocalArray rest = *this;
    rest.base_ = address(first);
    return rest;
  }

  [[nodiscard]] Expr address(lang::Term index) const {
    return advance(base_, index.expr().exists() ? index.expr() : index.as(int32), type_);
  }
  [[nodiscard]] Expr get(lang::Term index) const { return load(type_, address(index)); }
  void set(lang::Term index, lang::Term value) const { store(address(index), value.as(type_)); }

 private:
  DType type_;
  Expr base_;
};

Instance launch_of(std::shared_ptr<SortRoutine> routine, const SortJob& job,
                   const backend::Traits& traits, int group_size, std::int64_t groups);

/// For short rows: each key counts those that come before it.
bool can_sort_by_ranks(const SortJob& job, const backend::Traits& traits);
Instance sort_by_ranks(const SortJob& job, const backend::Traits& traits);

/// How a group holds a chunk in local memory.
struct SortTile {
  int items = 0;
  int each = 0;

  [[nodiscard]] int size() const { return items * each; }
};

/// The smallest that holds a whole row, or the best for a Move; none if local memory is too small.
std::optional<SortTile> choose_sort_tile(const SortJob& job, const backend::Traits& traits);
Instance in_tiles(const SortJob& job, SortTile tile, const backend::Traits& traits);

/// A Count or Move in which a subgroup places a chunk's keys one by one, as suits a core.
Instance key_by_key(const SortJob& job, const backend::Traits& traits);

}  // namespace lanefuse::templates
