#pragma once

#include "backend/kind.hpp"

namespace lanefuse::runtime {

/// Every kind of device, those that this build leaves out too. It can be called at any time, even
/// from a global's constructor or destructor.
const backend::Kinds& kinds();

}  // namespace lanefuse::runtime
