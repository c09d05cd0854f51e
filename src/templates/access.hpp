#pragma once

// What can be known about a kernel's accesses before it runs.

#include "templates/fused_kernel.hpp"

namespace lanefuse::templates {

/// Whether `width` consecutive positions along `dimension`, the first at a multiple of `width`, are
/// one run of memory that is aligned to its size or to `max_alignment`. `varies` is along that
/// dimension.
bool is_aligned_run(const Step& access, int dimension, int width, int max_alignment,
                    const std::vector<bool>& varies);

/// How many consecutive elements an item should take to make accesses of `access_bytes`.
/// `has_remainder` says that the template can handle an extent that this does not divide.
int vector_width(const FusedKernel& kernel, int dimension, int access_bytes, bool has_remainder);

/// Bytes for each position in the loads that reach memory at every position.
int streamed_bytes(const FusedKernel& kernel);

/// Whether any index or count might pass 31 bits.
bool needs_wide_indices(const FusedKernel& kernel);

}  // namespace lanefuse::templates
