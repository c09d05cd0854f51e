#pragma once

// From IR to a binary, with no need of a GPU or a driver. An architecture is a number such as 90.

#include <cstdint>
#include <string>

#include "backend/device.hpp"
#include "devices/cuda/nvrtc.hpp"

namespace lanefuse::cuda {

/// What differs among GPUs.
struct Hardware {
  int architecture = 0;
  int multiprocessors = 0;
  int threads_per_multiprocessor = 0;
  std::int64_t shared_memory_bytes = 0;
  std::int64_t l2_bytes = 0;
  std::int64_t memory_bytes = 0;
  /// Both the GPU and the compiler for it have them.
  bool has_128_bit_atomics = false;

  [[nodiscard]] backend::Traits traits() const;
};

/// To compile for where there is no GPU to ask.
inline constexpr Hardware h100 = {.architecture = 90,
                                  .multiprocessors = 132,
                                  .threads_per_multiprocessor = 2048,
                                  .shared_memory_bytes = 227 << 10,
                                  .l2_bytes = 50 << 20,
                                  .memory_bytes = std::int64_t{80} << 30,
                                  .has_128_bit_atomics = true};

/// A kernel as CUDA C, PTX or a cubin.
struct Code {
  std::string contents;
  /// What each launch must provide besides its Local arguments.
  std::int64_t dynamic_local_bytes = 0;
};

/// Runs the passes and writes CUDA C. Throws CompileError.
Code to_source(ir::Function kernel, const Hardware& hardware,
               const backend::CompileOptions& options = {});
Code to_binary(const ir::Function& kernel, const Hardware& hardware, const Nvrtc& nvrtc,
               const backend::CompileOptions& options = {},
               Nvrtc::Image image = Nvrtc::Image::Loadable);

}  // namespace lanefuse::cuda
