#pragma once

#include "templates/histogram/bins.hpp"

namespace lanefuse::templates::histogram {

/// Updates bins that one subgroup has to itself. Its lanes work out places and values together and
/// leave them in local memory. One lane then makes the updates, which on a SIMD core is plain
/// scalar code. `valid` exists either in all the entries or in none.
void update_in_turn(const Frame& frame, const BinFormat& format, const Bins& bins,
                    const std::vector<Entry>& entries);

}  // namespace lanefuse::templates::histogram
