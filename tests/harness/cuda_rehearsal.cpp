#include "harness/cuda_rehearsal.hpp"

#if LANEFUSE_HAS_CUDA

#include <atomic>

#include <lanefuse/error.hpp>

#include "devices/check/open.hpp"
#include "devices/cuda/compiler.hpp"
#include "harness/forwarding_device.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {

namespace {

std::atomic<int> kernels_left = 0;

backend::Traits rehearsal_traits() {
  backend::Traits traits = cuda::h100.traits();
  traits.memory_bytes = check::default_traits().memory_bytes;
  return traits;
}

class Rehearsal final : public ForwardingDevice {
 public:
  Rehearsal() : ForwardingDevice(check::open_check(rehearsal_traits())) {}

  std::string compile(const ir::Function& kernel, const backend::CompileOptions& options) override {
    if (kernels_left-- > 0) {
      cuda::to_binary(kernel, cuda::h100, nvrtc_, options);
    } else {
      cuda::to_source(kernel, cuda::h100, options);
    }
    return ForwardingDevice::compile(kernel, options);
  }

 private:
  cuda::Nvrtc nvrtc_;
};

}  // namespace

std::optional<Device> cuda_rehearsal(int kernels) {
  try {
    static auto& context = *new runtime::Context("cuda-rehearsal", std::make_unique<Rehearsal>());
    kernels_left = kernels;
    return Device(context);
  } catch (const DeviceUnavailable&) {
    return std::nullopt;
  }
}

}  // namespace lanefuse::test

#else

std::optional<lanefuse::Device> lanefuse::test::cuda_rehearsal(int /*kernels*/) {
  return std::nullopt;
}

#endif
