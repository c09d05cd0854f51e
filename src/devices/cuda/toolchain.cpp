#include "devices/cuda/compiler.hpp"
#include "devices/cuda/open.hpp"

namespace lanefuse::cuda {

namespace {

std::string emit(const ir::Function& kernel, const backend::CompileOptions& options,
                 CodeForm form) {
  if (form == CodeForm::Source) return to_source(kernel, h100, options).contents;
  const auto image = form == CodeForm::Binary ? Nvrtc::Image::Loadable : Nvrtc::Image::Ptx;
  return to_binary(kernel, h100, Nvrtc(), options, image).contents;
}

}  // namespace

const backend::Toolchain toolchain = {64, passes::scalar_passes, emit};

}  // namespace lanefuse::cuda
