#pragma once

#include <memory>

#include "backend/device.hpp"

namespace lanefuse::devices {

/// Those of a small GPU, so that templates take the schedules that are hardest to debug.
backend::Traits check_traits();

/// An interpreter of unoptimised IR that reports faults. It follows any `traits` it is given.
std::unique_ptr<backend::Device> open_check(const backend::Traits& traits = check_traits());

}  // namespace lanefuse::devices
