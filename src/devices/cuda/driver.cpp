#include "devices/cuda/driver.hpp"

#include <array>

#include "backend/shared_library.hpp"
#include "support/fail.hpp"

namespace lanefuse::cuda {

namespace {

Driver load() {
  const backend::SharedLibrary library("NVIDIA's driver",
                                       std::array<std::string, 1>{"libcuda.so.1"});
  Driver driver{};
  library.bind(driver.init, "cuInit");
  library.bind(driver.version, "cuDriverGetVersion");
  library.bind(driver.error_text, "cuGetErrorString");
  library.bind(driver.device_count, "cuDeviceGetCount");
  library.bind(driver.device_get, "cuDeviceGet");
  library.bind(driver.device_name, "cuDeviceGetName");
  library.bind(driver.device_attribute, "cuDeviceGetAttribute");
  library.bind(driver.device_memory, "cuDeviceTotalMem_v2");
  library.bind(driver.primary_context_retain, "cuDevicePrimaryCtxRetain");
  library.bind(driver.primary_context_release, "cuDevicePrimaryCtxRelease_v2");
  library.bind(driver.context_current, "cuCtxGetCurrent");
  library.bind(driver.context_push, "cuCtxPushCurrent_v2");
  library.bind(driver.context_pop, "cuCtxPopCurrent_v2");
  library.bind(driver.context_synchronize, "cuCtxSynchronize");
  library.bind(driver.stream_create, "cuStreamCreate");
  library.bind(driver.stream_destroy, "cuStreamDestroy_v2");
  library.bind(driver.stream_context, "cuStreamGetCtx");
  library.bind(driver.stream_query, "cuStreamQuery");
  library.bind(driver.stream_synchronize, "cuStreamSynchronize");
  library.bind(driver.stream_wait, "cuStreamWaitEvent");
  library.bind(driver.event_create, "cuEventCreate");
  library.bind(driver.event_destroy, "cuEventDestroy_v2");
  library.bind(driver.event_query, "cuEventQuery");
  library.bind(driver.event_record, "cuEventRecord");
  library.bind(driver.allocate, "cuMemAlloc_v2");
  library.bind(driver.free, "cuMemFree_v2");
  library.bind(driver.pointer_attribute, "cuPointerGetAttribute");
  library.bind(driver.copy_to_device, "cuMemcpyHtoDAsync_v2");
  library.bind(driver.copy_to_host, "cuMemcpyDtoHAsync_v2");
  library.bind(driver.copy_on_device, "cuMemcpyDtoDAsync_v2");
  library.bind(driver.fill, "cuMemsetD8Async");
  library.bind(driver.module_load, "cuModuleLoadData");
  library.bind(driver.module_unload, "cuModuleUnload");
  library.bind(driver.module_function, "cuModuleGetFunction");
  library.bind(driver.function_attribute, "cuFuncGetAttribute");
  library.bind(driver.function_set_attribute, "cuFuncSetAttribute");
  library.bind(driver.launch, "cuLaunchKernel");

  const Status status = driver.init(0);
  if (status != Status::Success) {
    fail<DeviceUnavailable>("NVIDIA's driver did not start: {}", driver.describe(status));
  }
  return driver;
}

}  // namespace

const Driver& Driver::get() {
  static const Driver driver = load();
  return driver;
}

std::string Driver::describe(Status status) const {
  const char* text = nullptr;
  error_text(status, &text);
  return fmt::format("{} (CUDA error {})", text != nullptr ? text : "unknown error",
                     static_cast<int>(status));
}

}  // namespace lanefuse::cuda
