#pragma once

#include <memory>
#include <string>
#include <type_traits>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

namespace lanefuse::opencl {

/// The entry points of the ICD loader. All are from OpenCL 1.1, except `fill_buffer`.
struct Api {
  /// Throws DeviceUnavailable if there is no loader.
  static const Api& get();

  decltype(&clGetPlatformIDs) platforms = nullptr;
  decltype(&clGetPlatformInfo) platform_info = nullptr;
  decltype(&clGetDeviceIDs) devices = nullptr;
  decltype(&clGetDeviceInfo) device_info = nullptr;

  decltype(&clCreateContext) create_context = nullptr;
  decltype(&clReleaseContext) release_context = nullptr;
  decltype(&clCreateCommandQueue) create_queue = nullptr;
  decltype(&clReleaseCommandQueue) release_queue = nullptr;
  decltype(&clFlush) flush = nullptr;
  decltype(&clFinish) finish = nullptr;

  decltype(&clCreateBuffer) create_buffer = nullptr;
  decltype(&clReleaseMemObject) release_buffer = nullptr;
  decltype(&clEnqueueReadBuffer) read_buffer = nullptr;
  decltype(&clEnqueueWriteBuffer) write_buffer = nullptr;
  decltype(&clEnqueueCopyBuffer) copy_buffer = nullptr;
  /// Null if the loader is older than 1.2.
  decltype(&clEnqueueFillBuffer) fill_buffer = nullptr;

  decltype(&clCreateProgramWithSource) program_from_source = nullptr;
  decltype(&clCreateProgramWithBinary) program_from_binary = nullptr;
  decltype(&clBuildProgram) build_program = nullptr;
  decltype(&clGetProgramInfo) program_info = nullptr;
  decltype(&clGetProgramBuildInfo) build_info = nullptr;
  decltype(&clReleaseProgram) release_program = nullptr;

  decltype(&clCreateKernel) create_kernel = nullptr;
  decltype(&clGetKernelWorkGroupInfo) kernel_info = nullptr;
  decltype(&clSetKernelArg) set_argument = nullptr;
  decltype(&clEnqueueNDRangeKernel) launch = nullptr;
  decltype(&clReleaseKernel) release_kernel = nullptr;
};

struct Release {
  void operator()(cl_context handle) const noexcept { Api::get().release_context(handle); }
  void operator()(cl_command_queue handle) const noexcept { Api::get().release_queue(handle); }
  void operator()(cl_mem handle) const noexcept { Api::get().release_buffer(handle); }
  void operator()(cl_program handle) const noexcept { Api::get().release_program(handle); }
  void operator()(cl_kernel handle) const noexcept { Api::get().release_kernel(handle); }
};

/// The driver keeps what is released until the work that uses it is done.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// As in "CL_INVALID_PROGRAM_EXECUTABLE (-45)".
std::string error_name(cl_int status);

/// The text that `ask(size, data, size_out)` gives, without trailing spaces; empty if it fails.
template <class Ask>
std::string ask_for_text(const Ask& ask) {
  std::size_t size = 0;
  if (ask(0, nullptr, &size) != CL_SUCCESS) return {};
  std::string text(size, '\0');
  if (ask(size, text.data(), nullptr) != CL_SUCCESS) return {};
  text.resize(text.find_last_not_of(std::string_view(" \n\0", 3)) + 1);
  return text;
}

}  // namespace lanefuse::opencl
