#pragma once

// The Khronos headers, with every entry point that a loader may call.

#undef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

namespace lanefuse::test::icd {

/// The table of entry points that stands at the start of whatever a driver's handle points at.
inline const cl_icd_dispatch& entry_points(const void* handle) {
  return **static_cast<const cl_icd_dispatch* const*>(handle);
}

}  // namespace lanefuse::test::icd
