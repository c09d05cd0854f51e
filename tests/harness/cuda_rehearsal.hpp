#pragma once

#include <optional>

#include <lanefuse/device.hpp>

namespace lanefuse::test {

/// For machines that have NVRTC but no GPU: a device with an H100's traits that compiles each
/// kernel for CUDA and then runs it on `check`. It uses NVRTC only on its next `kernels` kernels,
/// and for the rest only writes the source. Empty without NVRTC.
std::optional<Device> cuda_rehearsal(int kernels);

}  // namespace lanefuse::test
