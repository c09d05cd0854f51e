#pragma once

#include <string>
#include <vector>

#include "devices/vc4/sim/emulator.hpp"

namespace lanefuse::test {

using Words = std::vector<std::uint32_t>;

/// Runs programs written by hand on an emulator of its own.
class Bench {
 public:
  explicit Bench(const vc4::sim::Options& options = {}) : emulator_(options) {}

  /// Gives its address. They are named 'a', 'b' and so on.
  std::uint32_t buffer(const Words& words, vc4::Region::Use use = vc4::Region::Use::Buffer);
  [[nodiscard]] Words contents(std::uint32_t buffer) const;

  /// Each QPU is given the same uniforms. Throws KernelFault.
  QpuStats run(const vc4::Binary& binary, const Words& uniforms, int qpus = 1);
  /// Adds the end of the program, with the host's interrupt.
  QpuStats run(const std::string& text, const Words& uniforms, int qpus = 1);
  /// What that reports; empty if nothing.
  std::string report(const std::string& text, const Words& uniforms, int qpus = 1);

  std::vector<vc4::Region> regions;

 private:
  vc4::sim::Emulator emulator_;
  std::map<std::uint32_t, vc4::Block> blocks_;
};

/// Set-up words, from the fields' numbers in the hardware's tables.
struct VpmSetup {
  int address = 0;
  int vectors = 1;
  int stride = 1;
  bool is_horizontal = true;
  bool is_laned = false;
  int size = 2;

  [[nodiscard]] std::uint32_t word() const {
    return vectors % 16 << 20 | stride % 64 << 12 | int{is_horizontal} << 11 | int{is_laned} << 10 |
           size << 8 | address;
  }
};

struct LoadSetup {
  int rows = 1;
  int length = 16;
  int y = 0;
  int x = 0;
  int width = 0;
  /// Rows lie 8 << this many bytes apart.
  int pitch = 3;
  int vpm_pitch = 1;
  bool is_vertical = false;

  [[nodiscard]] std::uint32_t word() const {
    return 1U << 31 | width << 28 | pitch << 24 | length % 16 << 20 | rows % 16 << 16 |
           vpm_pitch % 16 << 12 | int{is_vertical} << 11 | y << 4 | x;
  }
};

struct StoreSetup {
  int rows = 1;
  int length = 16;
  int y = 0;
  int x = 0;
  int width = 0;
  bool is_horizontal = true;

  [[nodiscard]] std::uint32_t word() const {
    return 1U << 31 | rows % 128 << 23 | length % 128 << 16 | int{is_horizontal} << 14 | y << 7 |
           x << 3 | width;
  }
};

/// Lines of a program. The transfers go to the address in the next uniform, and are waited for.
std::string reads(const VpmSetup& setup = {});
std::string writes(const VpmSetup& setup = {});
std::string load(const LoadSetup& setup = {});
std::string store(const StoreSetup& setup = {}, std::uint32_t gap = 0);
/// Stores a register's 16 lanes.
std::string save(const std::string& name);
/// Fills r4 from the 16 words at the address in the next uniform, by way of r3.
std::string gather();

/// 16 words, or as many as asked, that count up from `first`.
Words counting(std::uint32_t first = 0, int count = 16);

}  // namespace lanefuse::test
