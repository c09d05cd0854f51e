#pragma once

#include <optional>

#include "templates/histogram/hot_keys.hpp"
#include "templates/histogram/strategy.hpp"

namespace lanefuse::templates::histogram {

/// The arguments that say how a group's copies lie in local memory.
struct BoundCopies {
  Number shift;
  Number bin_stride;
  Number copy_stride;

  /// With `by_subgroup`, neighbouring lanes take neighbouring bins of one copy. Otherwise they take
  /// neighbouring copies, so that equal keys meet neither in a bin nor in a bank.
  void bind(Bindings& bindings, const Allotment& allotment, bool by_subgroup);
  bool is_by_subgroup = false;
};

/// A window of one histogram in a group's local memory.
class LocalWindow {
 public:
  /// Clears `count` bins. `sample` is as for HotKeys. A barrier must follow.
  LocalWindow(const Frame& frame, const Allotment& allotment, const BoundCopies& copies, Expr count,
              Expr sample);

  [[nodiscard]] const Bins& bins() const { return bins_; }
  /// Where this item updates a bin of the window, unless it is hot.
  [[nodiscard]] Expr own_place(Expr bin) const;
  /// An input that is dropped has a place too, which is never read, so that it takes no branch.
  [[nodiscard]] Expr place_of(const Entry& entry) const;
  void update(const std::vector<Entry>& entries) const;

  /// Folds the copies, and writes the window to `row` from bin `first` on.
  void finish(const Bins& row, Expr first) const;

 private:
  [[nodiscard]] Expr first_hot_place() const;

  const Frame& frame_;
  const Allotment& allotment_;
  const BoundCopies& copies_;
  Expr count_;
  Expr own_copy_;
  Bins bins_;
  std::optional<HotKeys> hot_;
};

}  // namespace lanefuse::templates::histogram
