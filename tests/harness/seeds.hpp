#pragma once

#include <gtest/gtest.h>

namespace lanefuse::test {

/// What random tests add to their seeds, so that `--gtest_random_seed=N` moves on to fresh cases.
inline int seed_base() { return 100000 * GTEST_FLAG_GET(random_seed); }

}  // namespace lanefuse::test
