// The table of entry points, and how the ICD loader finds it.

#include <string_view>
#include <tuple>

#include "icd/calls.hpp"
#include "icd/control.hpp"

namespace lanefuse::test::icd {

namespace {

template <class Result, class... Arguments>
void refuse_one(Result (*&entry)(Arguments...)) {
  entry = []([[maybe_unused]] Arguments... arguments) -> Result {
    if constexpr (std::is_same_v<Result, cl_int>) {
      return CL_INVALID_OPERATION;
    } else if constexpr (std::is_pointer_v<Result>) {
      const auto last = std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...));
      if constexpr (std::is_same_v<decltype(last), cl_int* const>) {
        refused(CL_INVALID_OPERATION, last);
      }
      return nullptr;
    }
  };
}

template <class... Entries>
void refuse(Entries&... entries) {
  (refuse_one(entries), ...);
}

void refuse_what_is_optional(cl_icd_dispatch& t) {
  refuse(t.clCreateImage2D, t.clCreateImage3D, t.clGetSupportedImageFormats, t.clCreateSampler,
         t.clEnqueueNativeKernel, t.clSetCommandQueueProperty);
}

void refuse_later_versions(cl_icd_dispatch& t) {
  refuse(t.clCreateSubDevices, t.clRetainDevice, t.clReleaseDevice, t.clCreateImage,
         t.clCreateProgramWithBuiltInKernels, t.clCompileProgram, t.clLinkProgram,
         t.clUnloadPlatformCompiler, t.clGetKernelArgInfo, t.clEnqueueFillBuffer,
         t.clEnqueueMigrateMemObjects, t.clEnqueueMarkerWithWaitList,
         t.clEnqueueBarrierWithWaitList, t.clGetExtensionFunctionAddressForPlatform);
  refuse(t.clCreateCommandQueueWithProperties, t.clCreatePipe, t.clSVMAlloc, t.clSVMFree,
         t.clEnqueueSVMFree, t.clEnqueueSVMMemcpy, t.clEnqueueSVMMemFill, t.clEnqueueSVMMap,
         t.clEnqueueSVMUnmap, t.clCreateSamplerWithProperties, t.clSetKernelArgSVMPointer,
         t.clSetKernelExecInfo, t.clGetKernelSubGroupInfoKHR);
  refuse(t.clCloneKernel, t.clCreateProgramWithIL, t.clEnqueueSVMMigrateMem,
         t.clGetDeviceAndHostTimer, t.clGetHostTimer, t.clGetKernelSubGroupInfo,
         t.clSetDefaultDeviceCommandQueue, t.clSetProgramReleaseCallback,
         t.clSetProgramSpecializationConstant, t.clCreateBufferWithProperties,
         t.clCreateImageWithProperties, t.clSetContextDestructorCallback);
}

void* extension_function(const char* name) {
  const cl_icd_dispatch& table = *dispatch_table();
  const std::string_view wanted = name;
  if (wanted == "clIcdGetPlatformIDsKHR") return reinterpret_cast<void*>(table.clGetPlatformIDs);
  if (wanted == "clGetPlatformInfo") return reinterpret_cast<void*>(table.clGetPlatformInfo);
  return nullptr;
}

}  // namespace

const cl_icd_dispatch* dispatch_table() {
  static const cl_icd_dispatch only = [] {
    cl_icd_dispatch table{};
    table.clGetExtensionFunctionAddress = extension_function;
    enter_platform(table);
    enter_contexts(table);
    enter_buffers(table);
    enter_programs(table);
    enter_kernels(table);
    refuse_what_is_optional(table);
    refuse_later_versions(table);
    return table;
  }();
  return &only;
}

}  // namespace lanefuse::test::icd

extern "C" [[gnu::visibility("default")]] void* clGetExtensionFunctionAddress(const char* name) {
  return lanefuse::test::icd::extension_function(name);
}
