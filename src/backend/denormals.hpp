#pragma once

#include <cstdint>

namespace lanefuse::backend {

/// While it lives, and if `wanted`, this thread's arithmetic treats denormals as zero. It does
/// nothing on a processor other than x86-64 and AArch64.
class FlushingDenormals {
 public:
  explicit FlushingDenormals(bool wanted) : wanted_(wanted) {
    if (wanted_) set_mode((before_ = mode()) | flush_bits);
  }
  FlushingDenormals(const FlushingDenormals&) = delete;
  FlushingDenormals& operator=(const FlushingDenormals&) = delete;
  ~FlushingDenormals() {
    if (wanted_) set_mode(before_);
  }

 private:
#if defined(__x86_64__)
  /// One for results, and one for operands.
  static constexpr std::uint64_t flush_bits = 0x8000 | 0x40;
  static std::uint64_t mode() { return __builtin_ia32_stmxcsr(); }
  static void set_mode(std::uint64_t bits) { __builtin_ia32_ldmxcsr(bits); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t flush_bits = 1 << 24;
  static std::uint64_t mode() {
    std::uint64_t bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void set_mode(std::uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#else
  static constexpr std::uint64_t flush_bits = 0;
  static std::uint64_t mode() { return 0; }
  static void set_mode(std::uint64_t /*bits*/) {}
#endif

  bool wanted_;
  std::uint64_t before_ = 0;
};

}  // namespace lanefuse::backend
