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

/// Each reads or writes past a buffer, into the room that drivers leave after it. `check` says so.
constexpr std::array<std::string_view, 4> overrunning = {
    "bswap.cl",              // 24 items for 8 elements
    "clz-optimizations.cl",  // more items than elements
    "constant-load.cl",      // an int2 stored in one int
    "pyrit-wpa-psk.cl",      // a struct of 10 words in 8
};

/// These copy 8 elements from a buffer of 7.
bool stages_too_much(std::string_view file, const Subtest& test) {
  return file.starts_with("vload") &&
         (test.kernel.ends_with("3_local_offset") || test.kernel.ends_with("3_private_offset"));
}

void leave_room(Subtest& test) {
  constexpr std::size_t room = 256;
  for (Argument& argument : test.arguments) {
    if (argument.kind == Argument::Kind::Buffer)
      argument.contents.resize(argument.contents.size() + room);
  }
}

/// All items take a function's second result in one local variable, so they race unless each is a
/// group of its own. The tests leave the groups' size open.
bool shares_a_result(std::string_view file, const Subtest& test) {
  return file.starts_with("builtin-float-") && test.kernel.ends_with("_local_float") &&
         test.local.empty();
}

}  // namespace

void apply_errata(const std::filesystem::path& path, TestFile& file) {
  const std::string name = path.filename();
  if (name == "include-directories.cl" && !exists(path.parent_path() / "include_test.h")) {
    file.out_of_scope = "Debian's package lacks its header";
  }
  const bool only_finite = std::ranges::count(wrong_beyond_the_finite, name) > 0;
  for (Subtest& test : file.subtests) {
    for (Expectation& expectation : test.expectations)
      expectation.tolerance.only_finite = only_finite;
    if (std::ranges::count(overrunning, name) > 0 || stages_too_much(name, test)) leave_room(test);
    if (shares_a_result(name, test)) test.local.assign(test.global.size(), 1);
  }
}

}  // namespace piglit
