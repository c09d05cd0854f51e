#pragma once

// How a bin lies in memory and how it is updated, which follows from the operator's IR.

#include <string_view>

#include "backend/traits.hpp"
#include "templates/routine.hpp"

namespace lanefuse::templates::histogram {

/// From the cheapest to the dearest.
enum class Update : std::uint8_t {
  Plain,     // no other item can reach the bin
  Hardware,  // an atomic instruction for each part
  Swap,      // compare-and-swap on the packed bits
  Exchange,  // taking the packed bits out of the bin, and putting them back combined
  Lock,
};

/// One array of a table of bins.
struct Field {
  ir::Type word;
  /// For Swap and Exchange they are packed, widest first, into an unsigned word. Otherwise there is
  /// just one.
  std::vector<int> parts;
  Update update = Update::Plain;

  [[nodiscard]] bool is_packed() const {
    return update == Update::Swap || update == Update::Exchange;
  }
};

struct BinFormat {
  /// The operator on the types that the bins hold, which may differ from the destination's.
  graph::ReducerRef reducer;
  /// By part, if each is one operation on itself alone; else empty.
  std::vector<ir::Combine> separate;
  std::vector<Field> fields;
  /// The operator only picks among what it is given, as a maximum does, so most updates change
  /// nothing.
  bool selects = false;

  [[nodiscard]] Update update() const;
  [[nodiscard]] bool is_locked() const { return update() == Update::Lock; }
  /// Updates that meet at a bin are often tried again.
  [[nodiscard]] bool contends() const;
  /// Without any lock.
  [[nodiscard]] int bytes() const;
  [[nodiscard]] int bytes_with_lock() const { return bytes() + (is_locked() ? 4 : 0); }
  [[nodiscard]] std::string_view description() const;
  void bind(Bindings& bindings) const;
};

enum class Sharing : std::uint8_t { None, InGroup, InDevice };

/// Whether a bin of the destination's type could lose accuracy over that many updates.
bool needs_wider_bins(const Histogram& histogram, std::int64_t updates);

/// For bins of the library's own, each of which takes at most `updates` in turn.
BinFormat scratch_format(const Histogram& histogram, std::int64_t updates, Sharing sharing,
                         const backend::Traits& traits);
/// For updating the destination itself.
BinFormat destination_format(const Histogram& histogram, Sharing sharing,
                             const backend::Traits& traits);

}  // namespace lanefuse::templates::histogram
