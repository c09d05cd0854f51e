#pragma once

// What the scan templates share. Work is dealt in units: a chunk of each line of a block of lines.

#include "templates/routine.hpp"
#include "templates/scan/scan.hpp"
#include "templates/totals.hpp"

namespace lanefuse::templates {

class ScanRoutine : public Routine {
 public:
  /// Sets what follows from the kernel alone: `columns`, `types`, and `is_blocked` if sums round.
  void describe(const Instance& launch);
  void bind(Bindings& bindings) override;
  /// A launch that leaves in `slots` what `chunk_totals` would, if it is faster than that.
  [[nodiscard]] virtual std::optional<Instance> totalling(const Instance& /*launch*/,
                                                          const std::vector<int>& /*slots*/) const {
    return std::nullopt;
  }

  /// Lines that are neighbours in memory, and how they are cut. The last block takes what is left.
  std::int64_t columns = 1;
  std::int64_t block = 1;
  std::int64_t blocks = 1;
  /// If lines have several chunks, earlier launches leave the totals through each but the last.
  bool needs_carries = true;
  std::vector<int> carry_slots;
  /// It stores nothing but the total of each of those chunks, and does so in the same slots.
  bool only_totals = false;
  LineLayout carry_layout;
  std::vector<DType> types;
  /// A second level of totals keeps rounding errors from growing with the length of a chunk.
  bool is_blocked = false;

 protected:
  struct Unit {
    /// Its first line, and how many it has.
    Place first;
    Expr lines;
    Expr chunk;
    Range range;
  };

  [[nodiscard]] Unit unit(const Frame& frame, Expr number) const;
  /// The total of the chunks before the unit's, for its line number `line`.
  [[nodiscard]] Totals carry(const Frame& frame, const Unit& unit, Expr line, Expr valid) const;
  void leave_total(const Frame& frame, const Unit& unit, Expr line, const Totals& total) const;

 private:
  /// Of each part.
  [[nodiscard]] Exprs carry_addresses(const Frame& frame, Expr line, Expr chunk) const;

  Number columns_;
  Number block_;
  Divisor blocks_;
  std::vector<int> carries_;
  Number carry_line_stride_;
  Number carry_step_;
};

/// What the Scan steps take at the batch's elements, in order.
std::vector<Totals> scan_inputs(const Frame& frame, const Batch& batch);
/// Runs all that the stores need, given what the Scan steps yield at those elements.
void store_scanned(const Frame& frame, const Batch& batch, const std::vector<Totals>& scanned);

/// Calls `stretch` for each piece of `range` that may take `step` at a time without a second level
/// of totals.
void for_each_stretch(const Range& range, std::int64_t step, bool is_blocked,
                      FunctionRef<void(const Range&)> stretch);

// These two give the launch its schedule, and return its routine.

/// Lanes and subgroups share tiles of the lines, and keep them in registers. It may add a launch
/// that must come `before`.
std::shared_ptr<ScanRoutine> schedule_tiles(Instance& launch, const backend::Traits& traits,
                                            Temporary temporary, std::vector<Instance>& before);
/// For SIMD cores and lines that lie across memory: a block of totals stays in the first-level
/// cache while memory is passed in order.
std::shared_ptr<ScanRoutine> schedule_columns(Instance& launch, const backend::Traits& traits);

/// Cuts the lines into chunks, each a multiple of `step`, if `units` whole ones would leave the
/// device idle or be inaccurate. Sets `chunk` and `splits`.
void cut_into_chunks(Instance& launch, const backend::Traits& traits, std::int64_t units,
                     std::int64_t step);

/// Of one element of all the reducers' tuples.
int total_bytes(const FusedKernel& kernel);

}  // namespace lanefuse::templates
