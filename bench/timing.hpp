#pragma once

#include <functional>

#include "expressions.hpp"

namespace bench {

using Call = std::function<Arrays()>;

double seconds_per_call(const lanefuse::Device& device, const Call& call, std::int64_t calls);
/// The same method as timing.py.
double median_seconds(const lanefuse::Device& device, const Call& call, double batch_seconds);

}  // namespace bench
