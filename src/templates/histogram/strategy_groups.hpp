#pragma once

// The strategies that are made for many resident groups. They also run on SIMD cores, if forced.

#include "templates/histogram/strategy.hpp"

namespace lanefuse::templates::histogram {

/// Local, or Private with a copy for each item.
Choice in_local_memory(const Workload& work, Strategy strategy, const backend::Traits& traits);
/// These two are empty if the device or the sizes rule them out.
std::optional<Choice> in_global_memory(const Workload& work, Site site,
                                       const backend::Traits& traits);
std::optional<Choice> partitioned(const Workload& work, const backend::Traits& traits);

/// Every access width divides this, so a share that begins at a multiple of it is aligned.
constexpr std::int64_t position_step = 64;
/// What each array in local memory may lose to alignment.
constexpr std::int64_t array_padding = 64;

/// Such a group has a compute unit to itself, so that all its local memory holds one set of bins.
int large_group(const backend::Traits& traits);
/// How many groups keep the device busy, if each takes `bytes` of local memory.
std::int64_t resident_groups(int group_size, std::int64_t bytes, const backend::Traits& traits);
/// For a group that has `inputs`; 0 if sampling them would not pay or not fit.
int hot_rows(const Workload& work, const Allotment& own, int group_size, std::int64_t inputs,
             const backend::Traits& traits);
/// The local memory that a histogram takes besides its copies.
std::int64_t overhead_bytes(const Allotment& own, int group_size, const backend::Traits& traits);
/// Room is compiled in, so it comes in few sizes.
std::int64_t capacity_for(std::int64_t needed, std::int64_t most);

}  // namespace lanefuse::templates::histogram
