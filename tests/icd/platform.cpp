// The platform, its devices, and what they say of themselves.

#include <algorithm>
#include <array>

#include "icd/calls.hpp"
#include "icd/control.hpp"

namespace lanefuse::test::icd {

namespace {

constexpr const char* version = "OpenCL 1.1 Lanefuse test driver";

cl_int get_platforms(cl_uint capacity, cl_platform_id* platforms, cl_uint* count) {
  if (count != nullptr) *count = platform() == nullptr ? 0 : 1;
  if (platform() == nullptr) return CL_PLATFORM_NOT_FOUND_KHR;
  if (platforms != nullptr && capacity == 0) return CL_INVALID_VALUE;
  if (platforms != nullptr) *platforms = platform();
  return CL_SUCCESS;
}

cl_int get_platform_info(cl_platform_id, cl_platform_info name, std::size_t capacity, void* value,
                         std::size_t* size) {
  const Reply reply = {capacity, value, size};
  switch (name) {
    case CL_PLATFORM_PROFILE: return reply.text("FULL_PROFILE");
    case CL_PLATFORM_VERSION: return reply.text(version);
    case CL_PLATFORM_NAME: return reply.text("Lanefuse test driver");
    case CL_PLATFORM_VENDOR: return reply.text("Lanefuse");
    case CL_PLATFORM_EXTENSIONS: return reply.text("cl_khr_icd");
    case CL_PLATFORM_ICD_SUFFIX_KHR: return reply.text("LFTEST");
    default: return CL_INVALID_VALUE;
  }
}

cl_int get_devices(cl_platform_id, cl_device_type type, cl_uint capacity, cl_device_id* handles,
                   cl_uint* count) {
  const std::vector<const Device*> found = devices(type);
  if (count != nullptr) *count = found.size();
  if (found.empty()) return CL_DEVICE_NOT_FOUND;
  if (handles != nullptr && capacity == 0) return CL_INVALID_VALUE;
  for (std::size_t i = 0; handles != nullptr && i < found.size() && i < capacity; ++i) {
    handles[i] = reinterpret_cast<cl_device_id>(const_cast<Device*>(found[i]));
  }
  return CL_SUCCESS;
}

std::string extensions(const Device& device) {
  return std::string(
             "cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics "
             "cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics "
             "cl_khr_local_int32_extended_atomics") +
         (device.has_double ? " cl_khr_fp64" : "");
}

cl_int get_device_info(cl_device_id handle, cl_device_info name, std::size_t capacity, void* value,
                       std::size_t* size) {
  constexpr cl_device_fp_config floats =
      CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA;
  const Device& device = *object(handle);
  const Reply reply = {capacity, value, size};
  switch (name) {
    case CL_DEVICE_PLATFORM: return reply.handle(platform());
    case CL_DEVICE_TYPE: return reply.value<cl_device_type>(CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_NAME: return reply.text(device.name);
    case CL_DEVICE_VENDOR: return reply.text("Lanefuse");
    case CL_DEVICE_VENDOR_ID: return reply.value<cl_uint>(0);
    case CL_DEVICE_VERSION: return reply.text(version);
    case CL_DEVICE_OPENCL_C_VERSION: return reply.text("OpenCL C 1.1 ");
    case CL_DRIVER_VERSION: return reply.text("1.0");
    case CL_DEVICE_EXTENSIONS: return reply.text(extensions(device));
    case CL_DEVICE_EXECUTION_CAPABILITIES: return reply.value<cl_bitfield>(CL_EXEC_KERNEL);
    case CL_DEVICE_IMAGE_SUPPORT:
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return reply.value<cl_bool>(CL_FALSE);

    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return reply.value(device.group_size);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
      return reply.value(std::array{device.group_size, device.group_size, device.group_size});
    case CL_DEVICE_ADDRESS_BITS: return reply.value(limits::address_bits);
    case CL_DEVICE_MAX_PARAMETER_SIZE: return reply.value(limits::argument_bytes);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return reply.value(limits::buffer_bytes);
    case CL_DEVICE_GLOBAL_MEM_SIZE: return reply.value(limits::global_bytes);
    case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE: return reply.value<cl_ulong>(16 << 10);
    case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE: return reply.value(limits::constant_bytes);
    case CL_DEVICE_MAX_CONSTANT_ARGS: return reply.value(limits::constant_arguments);
    case CL_DEVICE_LOCAL_MEM_SIZE: return reply.value(limits::local_bytes);
    case CL_DEVICE_LOCAL_MEM_TYPE: return reply.value<cl_device_local_mem_type>(CL_LOCAL);

    case CL_DEVICE_SINGLE_FP_CONFIG: return reply.value(floats);
    case CL_DEVICE_DOUBLE_FP_CONFIG:
      return device.has_double ? reply.value(floats) : CL_INVALID_VALUE;
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE:
      return reply.value<cl_uint>(device.has_double ? 2 : 0);
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF: return reply.value<cl_uint>(0);
    case CL_DEVICE_HALF_FP_CONFIG: return CL_INVALID_VALUE;
    default:
      // Each version's queries are numbered after the last one's.
      if (name > CL_DEVICE_OPENCL_C_VERSION) return CL_INVALID_VALUE;
      return pocl().api.clGetDeviceInfo(pocl().device, name, capacity, value, size);
  }
}

}  // namespace

cl_platform_id platform() {
  static const cl_icd_dispatch* only = dispatch_table();
  return pocl().device == nullptr ? nullptr : reinterpret_cast<cl_platform_id>(&only);
}

std::vector<const Device*> devices(cl_device_type type) {
  static const Device old = {
      .name = "Lanefuse test driver: old", .group_size = 256, .wavefront = 64, .has_double = true};
  static const Device small = {
      .name = "Lanefuse test driver: small", .group_size = 12, .wavefront = 1, .has_double = false};
  if ((type & CL_DEVICE_TYPE_GPU) != 0) return {&old, &small};
  if ((type & CL_DEVICE_TYPE_DEFAULT) != 0) return {&old};
  return {};
}

void enter_platform(cl_icd_dispatch& table) {
  table.clGetPlatformIDs = get_platforms;
  table.clGetPlatformInfo = get_platform_info;
  table.clGetDeviceIDs = get_devices;
  table.clGetDeviceInfo = get_device_info;
}

}  // namespace lanefuse::test::icd
