#pragma once

#include <optional>

#include "sparse/building_blocks.hpp"

namespace lanefuse::sparse {

/// Reduces runs of consecutive entries, such as the rows of a matrix, as a dense array. The runs
/// are cut into pieces of one width, so work is balanced however their lengths vary. The totals of
/// a run with several pieces are cut and reduced in turn. The order is fixed and there are no
/// atomics.
class Segments {
 public:
  /// `starts` has an element for each segment, and then the number of entries.
  Segments(const Indices& starts, runtime::Context& context);

  /// From (entries, ...) to (pieces, width, ...). A short piece is filled out with its neighbours.
  [[nodiscard]] Value cut(const Value& entries) const { return levels_.front().cut(entries); }
  /// From (pieces, width, ...) to (segments, ...), ignoring the filling. The reducer must have no
  /// separate `append`.
  [[nodiscard]] Values reduce(const graph::ReducerRef& reducer, Values pieces) const;

 private:
  struct Level {
    std::int64_t width = 1;
    /// For each piece: the entry at which its window begins, and the part of that which is its own.
    Value window;
    Value own_begin;
    Value own_end;
    bool has_filling = false;

    [[nodiscard]] Value cut(const Value& entries) const;
    [[nodiscard]] Value without_filling(Value pieces, ir::Bits neutral) const;
  };

  std::vector<Level> levels_;
  /// Each segment's place among the totals of all levels, which the neutral element follows. Absent
  /// if piece k is all of segment k.
  std::optional<Value> places_;
  bool has_empty_ = false;
};

}  // namespace lanefuse::sparse
