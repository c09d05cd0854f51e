#pragma once

// The driver that does the work.

#include <string>

#include "icd/api.hpp"

namespace lanefuse::test::icd {

struct Pocl {
  cl_icd_dispatch api{};
  /// Null if PoCL is absent.
  cl_device_id device = nullptr;
  /// Serves every context of ours: PoCL reads its library of built-ins again for each new one.
  cl_context context = nullptr;
  /// The path of its header of built-in functions.
  std::string header;
};

const Pocl& pocl();

}  // namespace lanefuse::test::icd
