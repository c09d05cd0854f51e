#pragma once

#include <span>

#include "verdict.hpp"

namespace piglit {

/// Prints the failures with their causes, then a table by kind of test. A failure is excused if
/// `reference` holds the same subtest and does not pass it. Gives whether there was no other.
bool report(std::span<const Verdict> verdicts, std::span<const Verdict> reference, bool verbose);

}  // namespace piglit
