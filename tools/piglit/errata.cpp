#include "errata.hpp"

#include <algorithm>
#include <array>

namespace piglit {

namespace {

/// Each expects a NaN or an infinity where C defines another result. They go unnoticed because
/// piglit's own tester accepts any number in such a place.
constexpr std::array<std::string_view, 8> wrong_beyond_the_finite = {
    "fdiv-modifiers-f32.cl",                    // NaN for 4 / 0
    "fdiv-modifiers-f64.cl",                    // the same
    "builtin-float-copysign-1.0.generated.cl",  // NaN for the sign of a NaN on a number
    "builtin-float-fmod-1.0.generated.cl",      // NaN for a number modulo infinity
    "builtin-float-lgamma-1.0.generated.cl",    // NaN at a pole
    "builtin-float-lgamma_r-1.0.generated.cl",  // the same
    "builtin-float-tgamma-1.0.generated.cl",    // the same
    "builtin-float-pow-1.0.generated.cl",       // infinity for a large number to the power -inf
};

}  // namespace

void apply_errata(const std::filesystem::path& path, TestFile& file) {
  const std::string name = path.filename();
  if (name == "include-directories.cl" && !exists(path.parent_path() / "include_test.h")) {
    file.out_of_scope = "Debian's package lacks its header";
  }
  if (std::ranges::count(wrong_beyond_the_finite, name) == 0) return;
  for (Subtest& test : file.subtests) {
    for (Expectation& expectation : test.expectations) expectation.tolerance.only_finite = true;
  }
}

}  // namespace piglit
