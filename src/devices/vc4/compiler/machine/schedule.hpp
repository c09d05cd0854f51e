#pragma once

#include <span>

#include "devices/vc4/compiler/machine/bundle.hpp"
#include "devices/vc4/compiler/machine/dependences.hpp"

namespace lanefuse::vc4::compiler {

/// Packs a block's operations into instructions, leaving out its branch. `previous` are those that
/// are known to run just before the block. Without `overlaps`, nothing is paired or reordered.
std::vector<Bundle> schedule(const Block& block, Lookups& waiting, std::span<const Bundle> previous,
                             bool overlaps);

}  // namespace lanefuse::vc4::compiler
