// Kernels, their arguments, and the limits on a launch.

#include <algorithm>
#include <array>

#include "icd/calls.hpp"
#include "icd/declarations.hpp"
#include "icd/state.hpp"

namespace lanefuse::test::icd {

namespace {

cl_kernel wrap_kernel(Program* program, cl_kernel inner) {
  auto* kernel = new Kernel(program);
  kernel->inner = inner;
  kernel->has_barriers = identifiers(program->recipe.source).contains("barrier");
  cl_uint count = 0;
  pocl().api.clGetKernelInfo(inner, CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr);
  kernel->arguments.resize(count);
  for (cl_uint i = 0; i < count; ++i) {
    cl_kernel_arg_address_qualifier& space = kernel->arguments[i].space;
    pocl().api.clGetKernelArgInfo(inner, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space,
                                  nullptr);
  }
  return created(kernel, nullptr);
}

cl_kernel create_kernel(cl_program handle, const char* name, cl_int* error) {
  Program* program = object(handle);
  if (program->inner == nullptr) return refused(CL_INVALID_PROGRAM_EXECUTABLE, error);
  const cl_kernel inner = pocl().api.clCreateKernel(program->inner, name, error);
  return inner == nullptr ? nullptr : wrap_kernel(program, inner);
}

cl_int create_kernels(cl_program handle, cl_uint capacity, cl_kernel* kernels, cl_uint* count) {
  Program* program = object(handle);
  if (program->inner == nullptr) return CL_INVALID_PROGRAM_EXECUTABLE;
  cl_uint made = 0;
  const cl_int code = pocl().api.clCreateKernelsInProgram(program->inner, capacity, kernels, &made);
  if (code != CL_SUCCESS) return code;
  for (cl_uint i = 0; kernels != nullptr && i < made; ++i) {
    kernels[i] = wrap_kernel(program, kernels[i]);
  }
  if (count != nullptr) *count = made;
  return CL_SUCCESS;
}

cl_int set_argument(cl_kernel handle, cl_uint index, std::size_t size, const void* value) {
  Kernel& kernel = *object(handle);
  if (index >= kernel.arguments.size()) return CL_INVALID_ARG_INDEX;
  Kernel::Argument& argument = kernel.arguments[index];
  if (argument.space == CL_KERNEL_ARG_ADDRESS_PRIVATE ||
      argument.space == CL_KERNEL_ARG_ADDRESS_LOCAL) {
    argument.bytes = size;
    return pocl().api.clSetKernelArg(kernel.inner, index, size, value);
  }
  if (size != sizeof(cl_mem)) return CL_INVALID_ARG_SIZE;
  cl_mem buffer = nullptr;
  if (value != nullptr) std::memcpy(static_cast<void*>(&buffer), value, size);
  if (buffer != nullptr && !Buffer::is_live(buffer)) return CL_INVALID_MEM_OBJECT;
  argument.bytes = buffer == nullptr ? 0 : object(buffer)->bytes;
  buffer = for_pocl(buffer);
  return pocl().api.clSetKernelArg(kernel.inner, index, size, static_cast<void*>(&buffer));
}

std::size_t group_limit(const Kernel& kernel, const Quirks& quirks) {
  return std::min({kernel.program->context->device->group_size, quirks.group_limit,
                   kernel.has_barriers ? quirks.group_limit_with_barriers : SIZE_MAX});
}

cl_int get_kernel_info(cl_kernel handle, cl_kernel_info name, std::size_t capacity, void* value,
                       std::size_t* size) {
  const Kernel& kernel = *object(handle);
  const Reply reply = {capacity, value, size};
  switch (name) {
    case CL_KERNEL_CONTEXT: return reply.handle(kernel.program->context.get());
    case CL_KERNEL_PROGRAM: return reply.handle(kernel.program.get());
    case CL_KERNEL_REFERENCE_COUNT: return reply.value(kernel.references.load());
    case CL_KERNEL_ATTRIBUTES: return CL_INVALID_VALUE;
    default: return pocl().api.clGetKernelInfo(kernel.inner, name, capacity, value, size);
  }
}

cl_int get_group_info(cl_kernel handle, cl_device_id, cl_kernel_work_group_info name,
                      std::size_t capacity, void* value, std::size_t* size) {
  const Kernel& kernel = *object(handle);
  const Reply reply = {capacity, value, size};
  switch (name) {
    case CL_KERNEL_WORK_GROUP_SIZE: return reply.value(group_limit(kernel, quirks()));
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
      return reply.value(kernel.program->context->device->wavefront);
    default:
      return pocl().api.clGetKernelWorkGroupInfo(kernel.inner, pocl().device, name, capacity, value,
                                                 size);
  }
}

bool resources_suffice(const Kernel& kernel) {
  cl_ulong local_bytes = 0;
  pocl().api.clGetKernelWorkGroupInfo(kernel.inner, pocl().device, CL_KERNEL_LOCAL_MEM_SIZE,
                                      sizeof local_bytes, &local_bytes, nullptr);
  std::size_t argument_bytes = 0;
  cl_uint constants = 0;
  for (const Kernel::Argument& argument : kernel.arguments) {
    const bool is_value = argument.space == CL_KERNEL_ARG_ADDRESS_PRIVATE;
    argument_bytes += is_value ? argument.bytes : limits::address_bits / 8;
    if (argument.space != CL_KERNEL_ARG_ADDRESS_CONSTANT) continue;
    if (++constants > limits::constant_arguments) return false;
    if (argument.bytes > limits::constant_bytes) return false;
  }
  return local_bytes <= limits::local_bytes && argument_bytes <= limits::argument_bytes;
}

/// PoCL's own choice might exceed the limit.
std::array<std::size_t, 3> choose_group(std::size_t items, std::size_t limit) {
  while (items % limit != 0) --limit;
  return {limit, 1, 1};
}

cl_int launch(cl_command_queue queue, cl_kernel handle, cl_uint dimensions,
              const std::size_t* offset, const std::size_t* global, const std::size_t* local,
              cl_uint wait_count, const cl_event* waits, cl_event* event) {
  constexpr std::size_t highest_id = UINT32_MAX;
  const Kernel& kernel = *object(handle);
  const Quirks now = quirks();
  if (dimensions < 1 || dimensions > 3) return CL_INVALID_WORK_DIMENSION;
  if (global == nullptr) return CL_INVALID_GLOBAL_WORK_SIZE;
  const auto chosen = choose_group(global[0], group_limit(kernel, now));
  if (local == nullptr) local = chosen.data();

  std::size_t group = 1;
  for (cl_uint k = 0; k < dimensions; ++k) {
    if (global[k] == 0 || global[k] > highest_id) return CL_INVALID_GLOBAL_WORK_SIZE;
    if (offset != nullptr && offset[k] > highest_id - global[k]) return CL_INVALID_GLOBAL_OFFSET;
    if (local[k] > kernel.program->context->device->group_size) return CL_INVALID_WORK_ITEM_SIZE;
    if (local[k] == 0 || global[k] % local[k] != 0) return CL_INVALID_WORK_GROUP_SIZE;
    group *= local[k];
  }
  if (group > group_limit(kernel, now)) return CL_INVALID_WORK_GROUP_SIZE;
  if (group > now.unreported_group_limit || !resources_suffice(kernel)) return CL_OUT_OF_RESOURCES;
  if (const cl_int code = planned_failure(&Quirks::launch)) return code;

  const cl_int code = pocl().api.clEnqueueNDRangeKernel(
      for_pocl(queue), kernel.inner, dimensions, offset, global, local, wait_count, waits, event);
  if (code == CL_SUCCESS) count(&Counters::launches);
  return code;
}

cl_int launch_one_item(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count,
                       const cl_event* waits, cl_event* event) {
  const std::size_t one = 1;
  return launch(queue, kernel, 1, nullptr, &one, &one, wait_count, waits, event);
}

}  // namespace

Kernel::~Kernel() { pocl().api.clReleaseKernel(inner); }

void enter_kernels(cl_icd_dispatch& table) {
  table.clCreateKernel = create_kernel;
  table.clCreateKernelsInProgram = create_kernels;
  table.clSetKernelArg = set_argument;
  table.clGetKernelInfo = get_kernel_info;
  table.clGetKernelWorkGroupInfo = get_group_info;
  table.clEnqueueNDRangeKernel = launch;
  table.clEnqueueTask = launch_one_item;
  count_references(table.clRetainKernel, table.clReleaseKernel);
}

}  // namespace lanefuse::test::icd
