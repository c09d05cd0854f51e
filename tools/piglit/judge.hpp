#pragma once

#include <functional>

#include "platform.hpp"
#include "verdict.hpp"

namespace piglit {

/// A file's verdicts as they stand before it is run: one for each subtest, or one for the build.
std::vector<Verdict> blank_verdicts(const std::string& path, const TestFile& file);

/// Runs the subtests from `first` on in this process, and reports each in turn.
void judge(Platform& platform, const std::string& path, const TestFile& file, std::size_t first,
           const std::function<void(const Verdict&)>& report);

}  // namespace piglit
