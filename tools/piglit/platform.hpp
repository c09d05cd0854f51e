#pragma once

#include <memory>
#include <string>
#include <vector>

#include "test_file.hpp"

namespace piglit {

/// Where tests run. Failures are exceptions.
class Platform {
 public:
  virtual ~Platform() = default;

  [[nodiscard]] virtual bool has_extension(const std::string& name) const = 0;
  /// Makes this the program that `run` uses.
  virtual void build(const TestFile& file) = 0;
  /// Turns every kernel into the device's code, where `build` leaves that for later.
  virtual void finish_building() {}
  /// What each expectation's buffer holds afterwards.
  virtual std::vector<Bytes> run(const Subtest& test) = 0;
};

std::unique_ptr<Platform> open_lanefuse(const std::string& device);
/// Throws if this build has no OpenCL.
std::unique_ptr<Platform> open_pocl();

}  // namespace piglit
