#include "devices/cuda/nvrtc.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include <dlfcn.h>

#include "backend/shared_library.hpp"
#include "devices/cuda/toolkit.hpp"
#include "support/fail.hpp"

namespace lanefuse::cuda {

namespace {

/// NVRTC asks the loader for this library by name, which fails outside the loader's own path.
void preload_builtins(const std::string& nvrtc_path, const std::string& version) {
  const std::string folder = nvrtc_path.substr(0, nvrtc_path.rfind('/') + 1);
  dlopen(fmt::format("{}libnvrtc-builtins.so.{}", folder, version).c_str(), RTLD_LAZY);
}

}  // namespace

Nvrtc::Nvrtc(int driver_major) {
  const backend::SharedLibrary library("NVRTC, from the CUDA toolkit (set CUDA_HOME to find it),",
                                       toolkit_paths("nvrtc", driver_major));
  library.bind(create_, "nvrtcCreateProgram");
  library.bind(destroy_, "nvrtcDestroyProgram");
  library.bind(compile_, "nvrtcCompileProgram");
  library.bind(error_text_, "nvrtcGetErrorString");
  library.bind(log_.size, "nvrtcGetProgramLogSize");
  library.bind(log_.contents, "nvrtcGetProgramLog");
  library.bind(cubin_.size, "nvrtcGetCUBINSize");
  library.bind(cubin_.contents, "nvrtcGetCUBIN");
  library.bind(ptx_.size, "nvrtcGetPTXSize");
  library.bind(ptx_.contents, "nvrtcGetPTX");

  int (*get_version)(int*, int*) = nullptr;
  int (*count_architectures)(int*) = nullptr;
  int (*list_architectures)(int*) = nullptr;
  library.bind(get_version, "nvrtcVersion");
  library.bind(count_architectures, "nvrtcGetNumSupportedArchs");
  library.bind(list_architectures, "nvrtcGetSupportedArchs");
  get_version(&major_, &minor_);
  int count = 0;
  count_architectures(&count);
  architectures_.resize(count);
  list_architectures(architectures_.data());
  preload_builtins(library.path(), version());
}

std::string Nvrtc::version() const { return fmt::format("{}.{}", major_, minor_); }

int Nvrtc::nearest_architecture(int architecture) const {
  int nearest = 0;
  for (const int known : architectures_) {
    if (known <= architecture) nearest = std::max(nearest, known);
  }
  return nearest;
}

/// The type .b128 came with PTX 8.3, in CUDA 12.3.
bool Nvrtc::has_128_bit_atomics(int architecture) const {
  return nearest_architecture(architecture) >= 90 && std::pair(major_, minor_) >= std::pair(12, 3);
}

std::vector<std::string> Nvrtc::options(int architecture,
                                        const backend::CompileOptions& wanted) const {
  const int nearest = nearest_architecture(architecture);
  std::vector<std::string> options = {
      fmt::format("--gpu-architecture={}_{}", nearest == architecture ? "sm" : "compute", nearest),
      wanted.fast_math ? "--use_fast_math" : "--fmad=false", "--disable-warnings"};
  // Leaving out the CUDA runtime's declarations saves a third of a small kernel's time.
  if (std::pair(major_, minor_) >= std::pair(12, 4)) options.emplace_back("--minimal");
  // Its own cache would only keep a second copy of what Lanefuse's holds.
  if (major_ >= 13) options.emplace_back("--no-cache");
  if (major_ >= 13 && wanted.prescheduled) options.emplace_back("--Ofast-compile=min");
  return options;
}

std::string Nvrtc::Output::of(Program program) const {
  std::size_t bytes = 0;
  size(program, &bytes);
  std::string output(bytes, '\0');
  if (bytes > 0) contents(program, output.data());
  return output;
}

std::string Nvrtc::compile(const std::string& source, int architecture,
                           const backend::CompileOptions& wanted, Image image) const {
  const std::vector<std::string> chosen = options(architecture, wanted);
  std::vector<const char*> arguments(chosen.size());
  std::ranges::transform(chosen, arguments.begin(), &std::string::c_str);

  Program program = nullptr;
  int status = create_(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  if (status != 0) fail<CompileError>("NVRTC cannot start: {}", error_text_(status));
  const std::unique_ptr<Program, decltype(destroy_)> owner(&program, destroy_);
  status = compile_(program, static_cast<int>(arguments.size()), arguments.data());
  if (status != 0) {
    fail<CompileError>("NVRTC gave {} (LANEFUSE_DEBUG=3 prints the source):\n{}",
                       error_text_(status), log_.of(program).c_str());
  }
  if (image == Image::Ptx) {
    const std::string terminated = ptx_.of(program);
    return terminated.substr(0, terminated.find('\0'));
  }
  return (nearest_architecture(architecture) == architecture ? cubin_ : ptx_).of(program);
}

}  // namespace lanefuse::cuda
