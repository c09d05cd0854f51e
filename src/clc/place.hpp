#pragma once

// What C calls an lvalue.

#include <optional>
#include <string>
#include <vector>

#include "clc/layout.hpp"
#include "clc/values.hpp"

namespace lanefuse::clc {

/// A variable of the IR or an object in memory, or some lanes of either.
class Place {
 public:
  Place(const Layout& layout, Expr pointer, std::int64_t align, bool is_volatile = false);
  static Place variable(const Layout& layout, Expr initial);
  /// In private memory, until the current region is left.
  static Place scoped(const Layout& layout, std::int64_t align, std::string name);

  [[nodiscard]] const Layout& layout() const { return *layout_; }
  [[nodiscard]] bool is_in_memory() const { return !variable_.has_value(); }
  [[nodiscard]] Expr pointer() const { return pointer_; }

  [[nodiscard]] Place part(const Layout& layout, std::int64_t offset,
                           bool is_volatile = false) const;
  /// Unless `extent` is 0, `check` holds the index below it.
  [[nodiscard]] Place element(const Layout& layout, Expr index, bool is_volatile = false,
                              std::uint32_t extent = 0) const;
  [[nodiscard]] Place lanes(const std::vector<int>& chosen) const;
  /// One lane, chosen at run time.
  [[nodiscard]] Place lane(Expr index) const;

  /// These two are for scalars and vectors.
  [[nodiscard]] Expr load() const;
  void store(Expr value) const;

  /// These two go member by member, so padding is neither read nor written.
  void copy_from(const Place& source) const;
  void zero() const;

 private:
  Place(const Layout& layout, lang::Var variable) : layout_(&layout), variable_(variable) {}

  [[nodiscard]] bool lanes_form_a_run() const;
  [[nodiscard]] Expr lane_pointer(int lane) const;
  [[nodiscard]] ir::Attributes access(int first_lane) const;

  const Layout* layout_;
  std::optional<lang::Var> variable_;
  Expr pointer_;
  std::int64_t align_ = 1;
  bool is_volatile_ = false;
  /// Empty for all of them.
  std::vector<int> lanes_;
  /// If it exists, it picks one of a variable's lanes.
  Expr lane_;
};

}  // namespace lanefuse::clc
