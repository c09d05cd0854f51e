#pragma once

// This folder is a user's program, linked to the shared library, that uses every public name. Once
// released, a line here may be added to but never changed: that would break users' programs too.

#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <lanefuse/lanefuse.hpp>

namespace lf = lanefuse;

/// Expects these elements in row-major order, to four digits.
#define EXPECT_VALUES(array, ...)         \
  EXPECT_THAT((array).to_vector<float>(), \
              testing::Pointwise(testing::FloatNear(1e-3F), std::vector<float>{__VA_ARGS__}))

inline lf::Array floats(std::initializer_list<float> elements) { return lf::asarray(elements); }
inline lf::Array ints(std::initializer_list<int> elements) { return lf::asarray(elements); }
/// 1 2 3 above 4 5 6.
inline lf::Array matrix() { return lf::asarray({1.0F, 2.0F, 3.0F, 4.0F, 5.0F, 6.0F}, {2, 3}); }
