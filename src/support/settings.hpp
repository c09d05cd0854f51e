#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace lanefuse {

/// What LANEFUSE_DEBUG prints to standard error; each level includes those before it.
enum class DebugLevel { Off, Launches, Compilations, Source, Passes };

/// Each reads the environment and throws InvalidArgument for a value that makes no sense.
namespace settings {

std::optional<std::string> device();
/// Empty when there is nowhere to keep a cache, or LANEFUSE_CACHE_DIR is "off".
std::string cache_directory();
/// Threads of the cpu device: LANEFUSE_THREADS, else the cores this process may use.
int threads();
/// Large products may use cuBLAS or OpenBLAS, unless LANEFUSE_BLAS is "off".
bool blas();
/// The steps that one group may take on check, or a launch on vc4-sim: LANEFUSE_CHECK_STEPS.
std::int64_t check_steps();
/// After this many milliseconds a launch on vc4 is given up: LANEFUSE_VC4_TIMEOUT.
int vc4_timeout();
/// Read once, since every launch asks.
bool debug(DebugLevel level);

}  // namespace settings

}  // namespace lanefuse
