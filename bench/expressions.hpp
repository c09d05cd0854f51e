#pragma once

#include <map>
#include <string>
#include <vector>

#include <lanefuse/array.hpp>

namespace bench {

using Arrays = std::vector<lanefuse::Array>;
using Expression = Arrays (*)(const Arrays& inputs);

/// The Row group of workloads.py, and its `read_all`.
const std::map<std::string, Expression>& expressions();

}  // namespace bench
