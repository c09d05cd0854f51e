#pragma once

#include "templates/instance.hpp"

namespace lanefuse::templates {

/// The launches for a kernel that has a `sorting`. None needs a fence, or an atomic that the device
/// lacks.
std::vector<Instance> instantiate_sort(FusedKernel kernel, const backend::Traits& traits,
                                       Temporary temporary);

}  // namespace lanefuse::templates
