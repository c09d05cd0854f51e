#include "devices/opencl/compiler.hpp"
#include "devices/opencl/open.hpp"
#include "support/fail.hpp"

namespace lanefuse::opencl {

namespace {

/// All that OpenCL C 1.1 promises.
class StandardLibrary final : public Library {
 public:
  bool lacks(Builtin builtin) override { return builtin.op == ir::Op::Popcount; }
};

std::string emit(const ir::Function& kernel, const backend::CompileOptions& options,
                 CodeForm form) {
  if (form != CodeForm::Source) {
    fail<InvalidArgument>("each OpenCL driver makes its own code, so opencl has only source");
  }
  Hardware hardware;
  hardware.traits.max_group_size = 1024;
  hardware.traits.address_bits = kernel.address_bits;
  StandardLibrary library;
  return to_source(kernel, hardware, library, options).source;
}

}  // namespace

const backend::Toolchain toolchain = {64, passes::scalar_passes, emit};

}  // namespace lanefuse::opencl
