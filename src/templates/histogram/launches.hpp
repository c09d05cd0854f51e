#pragma once

#include "templates/instance.hpp"

namespace lanefuse::templates::histogram {

/// As `templates::instantiate`, for a kernel with histograms.
std::vector<Instance> instantiate(FusedKernel kernel, const backend::Traits& traits,
                                  Temporary temporary);

}  // namespace lanefuse::templates::histogram
