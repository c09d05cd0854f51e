// Contexts and their queues.

#include "icd/calls.hpp"

namespace lanefuse::test::icd {

namespace {

using ContextCallback = void (*)(const char*, const void*, std::size_t, void*);

cl_context context_of(const Device* device, cl_int* error) {
  auto* context = new Context;
  context->inner = pocl().context;
  context->device = device;
  return created(context, error);
}

cl_context create_context(const cl_context_properties*, cl_uint count, const cl_device_id* handles,
                          ContextCallback, void*, cl_int* error) {
  if (count == 0 || handles == nullptr) return refused(CL_INVALID_VALUE, error);
  if (count > 1) return refused(CL_DEVICE_NOT_AVAILABLE, error);
  return context_of(object(*handles), error);
}

cl_context create_context_from_type(const cl_context_properties*, cl_device_type type,
                                    ContextCallback, void*, cl_int* error) {
  const std::vector<const Device*> found = devices(type);
  return found.empty() ? refused(CL_DEVICE_NOT_FOUND, error) : context_of(found.front(), error);
}

cl_int get_context_info(cl_context handle, cl_context_info name, std::size_t capacity, void* value,
                        std::size_t* size) {
  const Context& context = *object(handle);
  const Reply reply = {capacity, value, size};
  switch (name) {
    case CL_CONTEXT_DEVICES: return reply.handle(context.device);
    case CL_CONTEXT_REFERENCE_COUNT: return reply.value(context.references.load());
    default: return pocl().api.clGetContextInfo(context.inner, name, capacity, value, size);
  }
}

cl_command_queue create_queue(cl_context handle, cl_device_id device,
                              cl_command_queue_properties properties, cl_int* error) {
  Context* context = object(handle);
  if (object(device) != context->device) return refused(CL_INVALID_DEVICE, error);
  const cl_command_queue inner =
      pocl().api.clCreateCommandQueue(context->inner, pocl().device, properties, error);
  if (inner == nullptr) return nullptr;
  auto* queue = new Queue(context);
  queue->inner = inner;
  return created(queue, error);
}

cl_int get_queue_info(cl_command_queue handle, cl_command_queue_info name, std::size_t capacity,
                      void* value, std::size_t* size) {
  const Queue& queue = *object(handle);
  const Reply reply = {capacity, value, size};
  switch (name) {
    case CL_QUEUE_CONTEXT: return reply.handle(queue.context.get());
    case CL_QUEUE_DEVICE: return reply.handle(queue.context->device);
    case CL_QUEUE_REFERENCE_COUNT: return reply.value(queue.references.load());
    default: return pocl().api.clGetCommandQueueInfo(queue.inner, name, capacity, value, size);
  }
}

}  // namespace

Queue::~Queue() { pocl().api.clReleaseCommandQueue(inner); }

void enter_contexts(cl_icd_dispatch& table) {
  using Table = cl_icd_dispatch;
  table.clCreateContext = create_context;
  table.clCreateContextFromType = create_context_from_type;
  table.clGetContextInfo = get_context_info;
  table.clCreateCommandQueue = create_queue;
  table.clGetCommandQueueInfo = get_queue_info;
  table.clCreateUserEvent = [](cl_context context, cl_int* error) {
    return pocl().api.clCreateUserEvent(object(context)->inner, error);
  };
  count_references(table.clRetainContext, table.clReleaseContext);
  count_references(table.clRetainCommandQueue, table.clReleaseCommandQueue);
  pass_on<&Table::clFlush, &Table::clFinish, &Table::clEnqueueMarker, &Table::clEnqueueBarrier,
          &Table::clEnqueueWaitForEvents, &Table::clWaitForEvents, &Table::clGetEventInfo,
          &Table::clGetEventProfilingInfo, &Table::clRetainEvent, &Table::clReleaseEvent,
          &Table::clSetEventCallback, &Table::clSetUserEventStatus>(table);
}

}  // namespace lanefuse::test::icd
