#include "opencl_host.hpp"

#include <algorithm>
#include <array>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

namespace opencl_host {

namespace {

void check(cl_int status, const std::string& action) {
  if (status == CL_SUCCESS) return;
  throw std::runtime_error("OpenCL cannot " + action + ": error " + std::to_string(status));
}

/// `query` takes the last three arguments of OpenCL's functions for information.
template <class Query>
std::string text_from(const Query& query) {
  std::size_t size = 0;
  check(query(0, nullptr, &size), "describe itself");
  std::string text(size, '\0');
  check(query(size, text.data(), nullptr), "describe itself");
  return text.substr(0, text.find('\0'));
}

cl_device_id find_pocl() {
  std::array<cl_platform_id, 16> platforms = {};
  cl_uint count = 0;
  if (clGetPlatformIDs(platforms.size(), platforms.data(), &count) != CL_SUCCESS) count = 0;
  for (cl_platform_id platform : std::span(platforms).first(std::min<cl_uint>(count, 16))) {
    const std::string name = text_from(
        [&](auto... rest) { return clGetPlatformInfo(platform, CL_PLATFORM_NAME, rest...); });
    if (name != "Portable Computing Language") continue;
    cl_device_id device = nullptr;
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr), "find PoCL's CPU");
    return device;
  }
  throw std::runtime_error("PoCL is not installed (on Debian, pocl-opencl-icd)");
}

cl_int set_argument(cl_kernel kernel, cl_uint index, const Argument& argument) {
  if (const auto* buffer = std::get_if<Buffer>(&argument)) {
    const std::array memory = {buffer->get()};
    return clSetKernelArg(kernel, index, sizeof memory, &memory);
  }
  if (const auto* bytes = std::get_if<std::vector<std::byte>>(&argument)) {
    return clSetKernelArg(kernel, index, bytes->size(), bytes->data());
  }
  return clSetKernelArg(kernel, index, std::get<Unfilled>(argument).bytes, nullptr);
}

const std::size_t* or_null(const std::vector<std::size_t>& extents) {
  return extents.empty() ? nullptr : extents.data();
}

}  // namespace

Pocl::Pocl() : device_(find_pocl()) {
  cl_int status = CL_SUCCESS;
  context_.reset(clCreateContext(nullptr, 1, &device_, nullptr, nullptr, &status),
                 clReleaseContext);
  check(status, "make a context");
  queue_.reset(clCreateCommandQueue(context_.get(), device_, 0, &status), clReleaseCommandQueue);
  check(status, "make a queue");
}

std::string Pocl::version() const {
  return text_from(
      [&](auto... rest) { return clGetDeviceInfo(device_, CL_DRIVER_VERSION, rest...); });
}

std::string Pocl::extensions() const {
  return text_from(
      [&](auto... rest) { return clGetDeviceInfo(device_, CL_DEVICE_EXTENSIONS, rest...); });
}

Program Pocl::build(const std::string& source, const std::string& options) const {
  const char* text = source.c_str();
  cl_int status = CL_SUCCESS;
  Program program(clCreateProgramWithSource(context_.get(), 1, &text, nullptr, &status),
                  clReleaseProgram);
  check(status, "take the source");
  status = clBuildProgram(program.get(), 1, &device_, options.c_str(), nullptr, nullptr);
  if (status == CL_SUCCESS) return program;
  throw BuildError("error " + std::to_string(status) + ": " + text_from([&](auto... rest) {
                     return clGetProgramBuildInfo(program.get(), device_, CL_PROGRAM_BUILD_LOG,
                                                  rest...);
                   }));
}

Kernel Pocl::kernel(const Program& program, const std::string& name) {
  cl_int status = CL_SUCCESS;
  Kernel kernel(clCreateKernel(program.get(), name.c_str(), &status), clReleaseKernel);
  check(status, "make kernel " + name);
  return kernel;
}

Buffer Pocl::buffer(std::span<const std::byte> contents) const {
  cl_int status = CL_SUCCESS;
  Buffer buffer(
      clCreateBuffer(context_.get(), CL_MEM_READ_WRITE, contents.size(), nullptr, &status),
      clReleaseMemObject);
  check(status, "make a buffer");
  write(buffer, contents);
  return buffer;
}

void Pocl::write(const Buffer& to, std::span<const std::byte> from) const {
  check(clEnqueueWriteBuffer(queue_.get(), to.get(), CL_TRUE, 0, from.size(), from.data(), 0,
                             nullptr, nullptr),
        "write a buffer");
}

void Pocl::read(std::span<std::byte> to, const Buffer& from) const {
  check(clEnqueueReadBuffer(queue_.get(), from.get(), CL_TRUE, 0, to.size(), to.data(), 0, nullptr,
                            nullptr),
        "read a buffer");
}

void Pocl::run(const Kernel& kernel, const Range& range,
               std::span<const Argument> arguments) const {
  for (cl_uint index = 0; index < arguments.size(); ++index) {
    check(set_argument(kernel.get(), index, arguments[index]),
          "set argument " + std::to_string(index));
  }
  check(
      clEnqueueNDRangeKernel(queue_.get(), kernel.get(), range.global.size(), or_null(range.offset),
                             range.global.data(), or_null(range.local), 0, nullptr, nullptr),
      "launch the kernel");
  check(clFinish(queue_.get()), "finish the kernel");
}

}  // namespace opencl_host
