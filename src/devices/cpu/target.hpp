#pragma once

#include <string>

namespace lanefuse::cpu {

/// The kinds of vector unit that code is shaped for.
enum class Simd { Sse, Avx2, Avx512, Neon };

/// A processor, in LLVM's terms.
struct Target {
  Simd simd = Simd::Sse;
  std::string triple;
  std::string cpu;
  std::string features;

  [[nodiscard]] int vector_bytes() const {
    return simd == Simd::Avx512 ? 64 : simd == Simd::Avx2 ? 32 : 16;
  }
  [[nodiscard]] int float_lanes() const { return vector_bytes() / 4; }
  /// Whether one instruction moves a masked vector of such elements.
  [[nodiscard]] bool has_masked_access(int element_bytes) const {
    return simd == Simd::Avx512 || (simd == Simd::Avx2 && element_bytes >= 4);
  }
};

/// Throws DeviceUnavailable on a processor that is neither x86-64 nor AArch64.
Target host_target();
/// The plainest processor that has `simd`.
Target generic_target(Simd simd);

}  // namespace lanefuse::cpu
