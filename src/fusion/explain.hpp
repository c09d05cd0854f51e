#pragma once

#include <string>

#include "fusion/plan.hpp"

namespace lanefuse::fusion {

std::string as_text(const Plan& plan);
/// A digraph of kernels and the arrays between them.
std::string as_graphviz(const Plan& plan);

}  // namespace lanefuse::fusion
