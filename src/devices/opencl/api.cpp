#include "devices/opencl/api.hpp"

#include <array>

#include "backend/shared_library.hpp"
#include "support/fail.hpp"

namespace lanefuse::opencl {

namespace {

Api load() {
  const std::array<std::string, 2> names = {"libOpenCL.so.1", "libOpenCL.so"};
  const backend::SharedLibrary loader("OpenCL's loader", names);
  Api api;
  loader.bind(api.platforms, "clGetPlatformIDs");
  loader.bind(api.platform_info, "clGetPlatformInfo");
  loader.bind(api.devices, "clGetDeviceIDs");
  loader.bind(api.device_info, "clGetDeviceInfo");
  loader.bind(api.create_context, "clCreateContext");
  loader.bind(api.release_context, "clReleaseContext");
  loader.bind(api.create_queue, "clCreateCommandQueue");
  loader.bind(api.release_queue, "clReleaseCommandQueue");
  loader.bind(api.flush, "clFlush");
  loader.bind(api.finish, "clFinish");
  loader.bind(api.create_buffer, "clCreateBuffer");
  loader.bind(api.release_buffer, "clReleaseMemObject");
  loader.bind(api.read_buffer, "clEnqueueReadBuffer");
  loader.bind(api.write_buffer, "clEnqueueWriteBuffer");
  loader.bind(api.copy_buffer, "clEnqueueCopyBuffer");
  loader.bind(api.program_from_source, "clCreateProgramWithSource");
  loader.bind(api.program_from_binary, "clCreateProgramWithBinary");
  loader.bind(api.build_program, "clBuildProgram");
  loader.bind(api.program_info, "clGetProgramInfo");
  loader.bind(api.build_info, "clGetProgramBuildInfo");
  loader.bind(api.release_program, "clReleaseProgram");
  loader.bind(api.create_kernel, "clCreateKernel");
  loader.bind(api.kernel_info, "clGetKernelWorkGroupInfo");
  loader.bind(api.set_argument, "clSetKernelArg");
  loader.bind(api.launch, "clEnqueueNDRangeKernel");
  loader.bind(api.release_kernel, "clReleaseKernel");
  loader.bind_if_present(api.fill_buffer, "clEnqueueFillBuffer");
  return api;
}

const char* known_name(cl_int status) {
#define LANEFUSE_NAME(constant) \
  case constant: return #constant
  switch (status) {
    LANEFUSE_NAME(CL_DEVICE_NOT_FOUND);
    LANEFUSE_NAME(CL_DEVICE_NOT_AVAILABLE);
    LANEFUSE_NAME(CL_COMPILER_NOT_AVAILABLE);
    LANEFUSE_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    LANEFUSE_NAME(CL_OUT_OF_RESOURCES);
    LANEFUSE_NAME(CL_OUT_OF_HOST_MEMORY);
    LANEFUSE_NAME(CL_MEM_COPY_OVERLAP);
    LANEFUSE_NAME(CL_BUILD_PROGRAM_FAILURE);
    LANEFUSE_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    LANEFUSE_NAME(CL_INVALID_VALUE);
    LANEFUSE_NAME(CL_INVALID_DEVICE_TYPE);
    LANEFUSE_NAME(CL_INVALID_PLATFORM);
    LANEFUSE_NAME(CL_INVALID_DEVICE);
    LANEFUSE_NAME(CL_INVALID_CONTEXT);
    LANEFUSE_NAME(CL_INVALID_QUEUE_PROPERTIES);
    LANEFUSE_NAME(CL_INVALID_COMMAND_QUEUE);
    LANEFUSE_NAME(CL_INVALID_HOST_PTR);
    LANEFUSE_NAME(CL_INVALID_MEM_OBJECT);
    LANEFUSE_NAME(CL_INVALID_BINARY);
    LANEFUSE_NAME(CL_INVALID_BUILD_OPTIONS);
    LANEFUSE_NAME(CL_INVALID_PROGRAM);
    LANEFUSE_NAME(CL_INVALID_PROGRAM_EXECUTABLE);
    LANEFUSE_NAME(CL_INVALID_KERNEL_NAME);
    LANEFUSE_NAME(CL_INVALID_KERNEL_DEFINITION);
    LANEFUSE_NAME(CL_INVALID_KERNEL);
    LANEFUSE_NAME(CL_INVALID_ARG_INDEX);
    LANEFUSE_NAME(CL_INVALID_ARG_VALUE);
    LANEFUSE_NAME(CL_INVALID_ARG_SIZE);
    LANEFUSE_NAME(CL_INVALID_KERNEL_ARGS);
    LANEFUSE_NAME(CL_INVALID_WORK_DIMENSION);
    LANEFUSE_NAME(CL_INVALID_WORK_GROUP_SIZE);
    LANEFUSE_NAME(CL_INVALID_WORK_ITEM_SIZE);
    LANEFUSE_NAME(CL_INVALID_GLOBAL_OFFSET);
    LANEFUSE_NAME(CL_INVALID_EVENT_WAIT_LIST);
    LANEFUSE_NAME(CL_INVALID_EVENT);
    LANEFUSE_NAME(CL_INVALID_OPERATION);
    LANEFUSE_NAME(CL_INVALID_BUFFER_SIZE);
    LANEFUSE_NAME(CL_INVALID_GLOBAL_WORK_SIZE);
    default: return "an error of the driver's own";
  }
#undef LANEFUSE_NAME
}

}  // namespace

const Api& Api::get() {
  static const Api api = load();
  return api;
}

std::string error_name(cl_int status) { return fmt::format("{} ({})", known_name(status), status); }

}  // namespace lanefuse::opencl
