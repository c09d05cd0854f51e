#pragma once

// How the search measures the code of a kernel, and the work that two kernels would share.

#include <cstdint>
#include <vector>

#include "fusion/partition.hpp"

namespace lanefuse::fusion {

/// A sorted set of hashes, one for each (node, way of viewing it) that computing a node takes. Its
/// size bounds the code, and shared elements are shared work.
using Terms = std::vector<std::uint64_t>;

Terms united(const Terms& a, const Terms& b);
/// What a node adds to the compile time beyond a plain operation.
int extra_terms(const graph::Node& node);
/// How node `number` sees an input. Equal for views that lead to the same positions, as `x.T()`
/// written twice does.
std::uint64_t view_identity(const graph::Node& current, int number, std::size_t input);
Terms viewed_terms(Terms terms, std::uint64_t view);

}  // namespace lanefuse::fusion
