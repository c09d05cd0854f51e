#pragma once

// The steps of `vectorize`, in their order, each in the file of its name.

#include <optional>

#include "passes/subgroup_layout.hpp"

namespace lanefuse::passes {

/// Works out every id from `lane_id` and the subgroup's origin, skips the items that a partial
/// group lacks, and leaves one `return`, at the end. Until `split_barriers`, `subgroup_id` along a
/// dimension is that coordinate of the origin. Gives the label of the `if` that does the skipping.
ir::Label place_items(ir::Function& kernel, const SubgroupLayout& layout);

/// Splits short vectors into scalars, except that an unmasked load or store through one pointer
/// stays whole. Vectors are then only taken apart by constant `extract`, or made just to be stored
/// or printed.
void split_vectors(ir::Function& kernel);

/// Whether lanes would beat running the items one by one, on a target that gathers and scatters
/// lane by lane.
bool gains_from_lanes(const ir::Function& kernel, int width);

/// Makes each private allocation hold the memory of a whole subgroup. Where it can, it interleaves
/// the lanes' elements, so that one index in all lanes is a consecutive access.
void spread_private_memory(ir::Function& kernel, int width);

/// Makes the function do the work of `width` items at once, with masks where they part. Some lane
/// is sure to take the `if` that `always_taken` names.
void widen(ir::Function& kernel, int width, std::optional<ir::Label> always_taken,
           bool prefers_gathers);

/// Makes a function for one subgroup do all subgroups of a group, each running in turn as far as
/// its next barrier.
void split_barriers(ir::Function& kernel, const SubgroupLayout& layout);
/// The faster of its two ways. It changes nothing, and gives false, unless all subgroups are sure
/// to take the same way to each barrier.
bool split_in_step(ir::Function& kernel, const SubgroupLayout& layout);

/// Whether an item may loop until another releases a lock, so that the one that holds it must not
/// be made to wait anywhere but at a barrier.
bool may_spin(const ir::Function& kernel);

}  // namespace lanefuse::passes
