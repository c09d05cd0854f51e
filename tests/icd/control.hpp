#pragma once

// The test driver: an OpenCL ICD that runs kernels on PoCL, but with the limits and faults of an
// OpenCL 1.1 driver of 2016. It enforces each limit, with the error that a real driver gives.
//
//   both devices   reject `static`; build a call to an `inline` function or to `tanh`, but then
//                  refuse to create kernels; 32 KiB of local memory, 1,024 bytes of arguments,
//                  buffers of 256 MiB, 2 GiB in all; 32-bit atomics only; nothing of OpenCL 1.2
//   0, "old"       groups of 256; double, after its pragma
//   1, "small"     groups of 12; no double
//
// LANEFUSE_TEST_ICD_MISSING=exp,fma names more missing built-ins. Kernels are compiled without
// optimisation, which is several times quicker, unless LANEFUSE_TEST_ICD_OPTIMISE=1.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

// What a cl_platform_id points at.
struct _cl_platform_id;

#pragma GCC visibility push(default)

namespace lanefuse::test::icd {

/// The folder to name in OCL_ICD_VENDORS.
const char* vendors_directory();

/// For calls that bypass the ICD loader. Null without PoCL.
_cl_platform_id* platform();

/// Makes `times` calls in a row give the OpenCL error `code`, starting with the `nth`, from 1.
struct Failure {
  int nth = 1;
  int code = 0;
  int times = 1;
};

/// Further misbehaviour, on both devices.
struct Quirks {
  Failure allocation;
  Failure launch;
  Failure build;
  /// The log of a build that `build` fails.
  std::string build_log;

  /// Built-ins that are missing as `tanh` is.
  std::vector<std::string> missing;
  /// Built-ins, each with the OpenCL C that spoils its result, as in {"exp", "* 1.001f"}.
  std::map<std::string, std::string> wrong;

  /// Caps on CL_KERNEL_WORK_GROUP_SIZE: of every kernel, and of programs that name `barrier`.
  std::size_t group_limit = SIZE_MAX;
  std::size_t group_limit_with_barriers = SIZE_MAX;
  /// A larger group gives CL_OUT_OF_RESOURCES at its launch, though no query says so.
  std::size_t unreported_group_limit = SIZE_MAX;

  /// Every binary gives CL_INVALID_BINARY, as after an update of the driver.
  bool refuses_binaries = false;
};

/// Puts quirks in force for as long as it lives. Failures count calls from its creation.
class ScopedQuirks {
 public:
  explicit ScopedQuirks(Quirks quirks);
  ScopedQuirks(const ScopedQuirks&) = delete;
  ScopedQuirks& operator=(const ScopedQuirks&) = delete;
  ~ScopedQuirks();

 private:
  Quirks before_;
};

/// Since the process started. Builds count when they are tried, and launches when they succeed.
struct Counters {
  std::int64_t builds_from_source = 0;
  std::int64_t builds_from_binary = 0;
  std::int64_t launches = 0;
  /// Sub-buffers are not counted.
  std::int64_t live_buffers = 0;
  std::int64_t live_bytes = 0;
};
Counters counters();

}  // namespace lanefuse::test::icd

#pragma GCC visibility pop
