#pragma once

// Lets a program written for QPULib compile unchanged. Such programs expect the names to be global,
// and the C library's basics to be declared.

#include <cassert>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <lanefuse/qpulib.hpp>

using namespace lanefuse::qpulib;  // NOLINT(google-global-names-in-headers)
