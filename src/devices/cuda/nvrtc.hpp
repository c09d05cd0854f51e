#pragma once

#include <string>
#include <vector>

#include "backend/device.hpp"

namespace lanefuse::cuda {

/// NVIDIA's run-time compiler, which needs no GPU. An architecture is a number such as 90.
class Nvrtc {
 public:
  static constexpr int oldest_major = 12;
  static constexpr int newest_major = 13;

  enum class Image {
    /// A cubin; or PTX for the driver to finish, if the architecture is new to NVRTC.
    Loadable,
    /// As text, to be read.
    Ptx,
  };

  /// Code from a major version newer than the driver's would not load. Throws DeviceUnavailable.
  explicit Nvrtc(int driver_major = newest_major);

  [[nodiscard]] std::string version() const;
  /// The newest architecture it knows that a GPU of `architecture` can run; 0 if there is none.
  [[nodiscard]] int nearest_architecture(int architecture) const;
  [[nodiscard]] bool has_128_bit_atomics(int architecture) const;
  /// Throws CompileError.
  [[nodiscard]] std::string compile(const std::string& source, int architecture,
                                    const backend::CompileOptions& wanted,
                                    Image image = Image::Loadable) const;

 private:
  using Program = struct OpaqueProgram*;
  /// A pair of functions that fetch one of a program's outputs.
  struct Output {
    int (*size)(Program, std::size_t*);
    int (*contents)(Program, char*);

    std::string of(Program program) const;
  };

  [[nodiscard]] std::vector<std::string> options(int architecture,
                                                 const backend::CompileOptions& wanted) const;

  int (*create_)(Program*, const char*, const char*, int, const char* const*, const char* const*);
  int (*destroy_)(Program*);
  int (*compile_)(Program, int, const char* const*);
  const char* (*error_text_)(int);
  Output log_;
  Output cubin_;
  Output ptx_;
  int major_ = 0;
  int minor_ = 0;
  std::vector<int> architectures_;
};

}  // namespace lanefuse::cuda
