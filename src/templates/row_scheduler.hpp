#pragma once

#include "templates/row_steps.hpp"
#include "templates/schedule.hpp"

namespace lanefuse::templates {

/// What the Row template's schedules for both kinds of device share.
class RowScheduler {
 protected:
  /// Instructions that the copies of a row's code may add up to.
  static constexpr int code_budget = 2000;
  static constexpr int max_rows_at_once = 8;

  /// What one element of a dimension needs; for dimension 0, what a row needs besides.
  struct Demand {
    /// Registers for what each row loads or folds, and for what stays from row to row.
    int per_row = 0;
    int kept = 0;
    /// The part of `per_row` that only a row's own item needs, if rows are dealt.
    int dealt = 0;
    /// The part of `kept` that is totals.
    int totals = 0;
    int loaded_bytes = 0;
    /// Of the widest element that a row loads or stores.
    int element_bytes = 0;
    int instructions = 0;
  };

  RowScheduler(const FusedKernel& kernel, const backend::Traits& traits);

  /// `chunk` is the rows of a group.
  Schedule finish(std::int64_t chunk);
  void make_resident(int d, int width);
  void set_rows_at_once(int rows);
  /// Holds in local memory the streamed dimensions that gain from it and fit in a group's `bytes`.
  void hold_rows(std::int64_t bytes);

  [[nodiscard]] std::int64_t extent(int d) const { return kernel_.dimensions[d].extent; }
  [[nodiscard]] bool has(Step::Kind kind) const;
  [[nodiscard]] bool deals(int rows_at_once) const;
  /// The sum of a demand over the elements that one item handles at once.
  [[nodiscard]] int total(int Demand::* part) const;
  /// For that many rows at once. Dealt rows share one copy of the code between passes.
  [[nodiscard]] int code_size(int rows) const;
  [[nodiscard]] std::int64_t row_bytes() const;
  /// How many rows have `ratio` times the bytes of a group's partial totals.
  [[nodiscard]] std::int64_t rows_to_dwarf_totals(int ratio) const;

  const FusedKernel& kernel_;
  const backend::Traits& traits_;
  const RowSteps steps_;
  std::int64_t rows_;
  std::array<Demand, max_row_dimensions> demands_;
  int fold_bytes_ = 0;
  Structure structure_;
  std::vector<StagedOutput> staged_outputs_;

 private:
  void measure_demands();
};

Schedule choose_simd_row_schedule(const FusedKernel& kernel, const backend::Traits& traits);
Schedule choose_resident_row_schedule(const FusedKernel& kernel, const backend::Traits& traits);

}  // namespace lanefuse::templates
