#pragma once

#include <memory>

#include "backend/kind.hpp"

namespace lanefuse::check {

backend::Kinds kinds();

/// Those of a small GPU, so that templates take the schedules that are hardest to debug.
backend::Traits default_traits();

/// An interpreter of unoptimised IR that reports faults. It follows any `traits` it is given.
std::unique_ptr<backend::Device> open_check(const backend::Traits& traits = default_traits());

}  // namespace lanefuse::check
