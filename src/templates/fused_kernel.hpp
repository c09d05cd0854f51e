#pragma once

// What the planner hands to a template: a box of positions, and straight-line code for one of them.
// Views have been dissolved into index arithmetic. It says nothing of how work is shared out.

#include <cstdint>
#include <vector>

#include "array/binning.hpp"
#include "array/scalar_function.hpp"
#include "array/shapes.hpp"
#include "array/sort.hpp"
#include "support/small_vector.hpp"

namespace lanefuse::templates {

/// An index: offset + the sum of strides[d] * position[d] + the sum of factor * value of step.
struct Form {
  struct Term {
    int step = 0;
    std::int64_t factor = 0;

    auto operator<=>(const Term&) const = default;
  };

  std::int64_t offset = 0;
  SmallVector<std::int64_t, 5> strides;
  std::vector<Term> terms;

  auto operator<=>(const Form&) const = default;
};

/// A result of an earlier step of the same stage.
struct Ref {
  int step = -1;
  int result = 0;

  auto operator<=>(const Ref&) const = default;
};

struct Step {
  enum class Kind : std::uint8_t {
    Scalar,      // the number that slot `source` is bound to, or 0 if there is none
    Index,       // the form, as `type`
    Digit,       // form / divisor % extent; no remainder is taken if `extent` is 0
    Within,      // the guard holds and 0 <= form < extent
    Coordinate,  // the operand counted from either end of `extent`, or -1 if out of range
    Position,    // the operand, which is known to lie within `extent`
    Find,        // where the first operand is in slot `source`, between the other two, or -1
    Bracket,     // the same, but the last place there whose key is at most the first operand
    Load,        // element `form` of slot `source`, or 0 where the guard fails
    Store,       // the operands, to the elements of slot `source` from `form` on
    Call,        // `function` of the operands; unused where the guard fails
    Select,      // the first operand where the guard holds, else the second
    Bin,    // an input of histogram number `source`: a key below `extent`, and then its values.
            // Gives the bin, form + key * divisor, and whether it exists
    Total,  // in an epilogue: part number `source` of all the reductions' results
    Split,  // in an epilogue: which share of the reduced positions the totals cover
    // Only in a kernel by rows. Each has a `reducer`, and a result for each part of its tuple.
    Fold,        // the total of the operands along `dimension`
    Scan,        // their total up to this position of `dimension`
    Accumulate,  // their total over the rows, to the epilogue's stores from number `source` on
  };

  Kind kind = Kind::Scalar;
  DType type = bool_;
  Form form;
  SmallVector<Ref, 3> operands;
  /// A Within step, or -1.
  int guard = -1;
  int source = -1;
  /// What the address of the slot's element 0 is a multiple of.
  int alignment = 1;
  std::int64_t divisor = 1;
  std::int64_t extent = 0;
  graph::ScalarFunctionRef function;
  graph::ReducerRef reducer;
  int dimension = 0;
  /// A Fold or Accumulate adds the product of its two operands, rounding once.
  bool contracts = false;
  /// The planner's number for the node that it computes, if any.
  int origin = -1;

  [[nodiscard]] bool is_access() const { return kind == Kind::Load || kind == Kind::Store; }
  [[nodiscard]] bool has_form() const {
    return has_pointer() || kind == Kind::Index || kind == Kind::Digit || kind == Kind::Within ||
           kind == Kind::Bin;
  }
  [[nodiscard]] bool is_search() const { return kind == Kind::Find || kind == Kind::Bracket; }
  [[nodiscard]] bool has_pointer() const { return is_access() || is_search(); }
  /// In a kernel by rows: it is what a pass along the row is made for.
  [[nodiscard]] bool ends_pass() const {
    return kind == Kind::Fold || kind == Kind::Store || kind == Kind::Accumulate;
  }
  /// How many consecutive elements an access moves at one position.
  [[nodiscard]] int packed() const {
    return operands.empty() ? 1 : static_cast<int>(operands.size());
  }
  /// Roughly what it takes at one position.
  [[nodiscard]] int instructions() const;
  /// A load that depends on no other step.
  [[nodiscard]] bool is_direct_load() const {
    return kind == Kind::Load && guard < 0 && form.terms.empty();
  }

  /// Calls `visit` with a reference to the number of each step that this one needs.
  template <class Self, class Visit>
  static void for_each_input(Self& step, const Visit& visit) {
    for (auto& operand : step.operands) visit(operand.step);
    for (auto& term : step.form.terms) visit(term.step);
    if (step.guard >= 0) visit(step.guard);
  }
};

using Stage = std::vector<Step>;

/// The dimensions of a kernel by rows.
constexpr int max_row_dimensions = 5;
/// With fewer rows, a kernel for each size class of row would never repay its compilation.
constexpr std::int64_t min_rows_to_specialise = 256;
/// A row of partial totals is padded to a multiple of this, so that SIMD lanes need no masks.
constexpr int partial_padding = 16;

struct Dimension {
  std::int64_t extent = 1;
  bool reduced = false;
};

struct Reduction {
  graph::ReducerRef reducer;
  /// From the main stage, one for each part of the reducer's tuple.
  std::vector<Ref> inputs;
};

struct FusedKernel;

struct Histogram {
  graph::ReducerRef reducer;
  graph::Binning binning;
  /// Of all its segments and vector elements.
  std::int64_t bins = 0;
  /// The most that can reach one bin.
  std::int64_t inputs = 0;
  /// By part: the slot of the result, and the kernel that puts the destination there. That has no
  /// steps if the result takes over the destination's memory.
  std::vector<int> homes;
  std::vector<FusedKernel> starts;
};

struct Sorting {
  graph::Sort how;
  /// Of each row.
  std::int64_t length = 0;
  /// Of the results; -1 for one that it does not give.
  int keys_slot = -1;
  int order_slot = -1;
};

struct FusedKernel {
  std::vector<Dimension> dimensions;
  /// Runs at every position.
  Stage main;
  /// All over the same dimensions.
  std::vector<Reduction> reductions;
  /// Runs once for each position of the kept dimensions, after the reductions.
  Stage epilogue;
  /// A kernel with these has no reductions.
  std::vector<Histogram> histograms;
  /// The last step is the only store, and lays out the keys of this densely, in a slot yet to be
  /// made.
  std::optional<Sorting> sorting;
  /// A store overwrites the very elements that a load reads.
  bool in_place = false;

  /// Dimension 0 counts rows, and each other is a way to sweep along a row: no step varies along
  /// two of those. There are no `reductions`; the epilogue only says where partial totals go.
  bool by_rows = false;
  /// What becomes of those partial totals. The last dimension of each counts them, and its main
  /// stage is a load for each part. Until they have slots, `source` numbers the parts of all.
  std::vector<FusedKernel> merges;

  [[nodiscard]] int rank() const { return static_cast<int>(dimensions.size()); }
  /// How many positions the reduced dimensions span, or the kept ones.
  [[nodiscard]] std::int64_t positions(bool reduced) const;
  /// About how many bytes of memory an access touches.
  [[nodiscard]] std::int64_t footprint(const Stage& stage, const Step& access) const;
  /// The parts of all the reductions' results, in order.
  [[nodiscard]] std::vector<DType> total_types() const;
  /// Some reduction must see its positions in order.
  [[nodiscard]] bool is_ordered() const;
  [[nodiscard]] bool is_order_free() const;

  template <class Visit>
  void for_each_form(const Visit& visit) {
    for (Stage* stage : {&main, &epilogue}) {
      for (Step& step : *stage) {
        if (step.has_form()) visit(step.form);
      }
    }
  }
};

/// For each step, whether its value changes along a dimension.
std::vector<bool> varies_along(const Stage& stage, int dimension);

/// In a kernel by rows: the dimension other than 0 that a step's value changes along, or 0.
/// `sweeps` holds the answers for earlier steps.
int sweep_of(const Step& step, const std::vector<int>& sweeps);
int sweep_of(const Form& form, const std::vector<int>& sweeps);

/// Drops the steps that no store or reduction needs.
void remove_dead_steps(FusedKernel& kernel);

}  // namespace lanefuse::templates
