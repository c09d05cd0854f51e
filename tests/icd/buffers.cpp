#include <mutex>
#include <set>

#include "icd/calls.hpp"
#include "icd/state.hpp"

namespace lanefuse::test::icd {

namespace {

struct LiveBuffers {
  std::mutex mutex;
  std::set<const Buffer*> all;
};

LiveBuffers& live_buffers() {
  static auto* const only = new LiveBuffers;
  return *only;
}

bool has_later_flags(cl_mem_flags flags) { return flags >= 2 * CL_MEM_COPY_HOST_PTR; }

cl_mem create_buffer(cl_context handle, cl_mem_flags flags, std::size_t bytes, void* host,
                     cl_int* error) {
  if (has_later_flags(flags)) return refused(CL_INVALID_VALUE, error);
  if (bytes > limits::buffer_bytes) return refused(CL_INVALID_BUFFER_SIZE, error);
  if (const cl_int code = planned_failure(&Quirks::allocation)) return refused(code, error);
  if (counters().live_bytes + bytes > limits::global_bytes) {
    return refused(CL_MEM_OBJECT_ALLOCATION_FAILURE, error);
  }
  Context* context = object(handle);
  const cl_mem inner = pocl().api.clCreateBuffer(context->inner, flags, bytes, host, error);
  return inner == nullptr ? nullptr : created(new Buffer(context, inner, bytes, nullptr), error);
}

cl_mem create_sub_buffer(cl_mem handle, cl_mem_flags flags, cl_buffer_create_type type,
                         const void* region, cl_int* error) {
  if (has_later_flags(flags)) return refused(CL_INVALID_VALUE, error);
  Buffer* whole = object(handle);
  const cl_mem inner = pocl().api.clCreateSubBuffer(whole->inner, flags, type, region, error);
  if (inner == nullptr) return nullptr;
  const std::size_t bytes = static_cast<const cl_buffer_region*>(region)->size;
  return created(new Buffer(whole->context.get(), inner, bytes, whole), error);
}

cl_int get_buffer_info(cl_mem handle, cl_mem_info name, std::size_t capacity, void* value,
                       std::size_t* size) {
  const Buffer& buffer = *object(handle);
  const Reply reply = {capacity, value, size};
  switch (name) {
    case CL_MEM_CONTEXT: return reply.handle(buffer.context.get());
    case CL_MEM_REFERENCE_COUNT: return reply.value(buffer.references.load());
    case CL_MEM_ASSOCIATED_MEMOBJECT:
      return reply.handle(buffer.whole ? buffer.whole->get() : nullptr);
    default: return pocl().api.clGetMemObjectInfo(buffer.inner, name, capacity, value, size);
  }
}

}  // namespace

Buffer::Buffer(Context* context, cl_mem inner, std::size_t bytes, Buffer* parent)
    : context(context), bytes(bytes) {
  this->inner = inner;
  if (parent != nullptr) {
    whole.emplace(parent);
  } else {
    count(&Counters::live_buffers);
    count(&Counters::live_bytes, bytes);
  }
  const std::lock_guard lock(live_buffers().mutex);
  live_buffers().all.insert(this);
}

Buffer::~Buffer() {
  pocl().api.clReleaseMemObject(inner);
  if (!whole) {
    count(&Counters::live_buffers, -1);
    count(&Counters::live_bytes, -static_cast<std::int64_t>(bytes));
  }
  const std::lock_guard lock(live_buffers().mutex);
  live_buffers().all.erase(this);
}

bool Buffer::is_live(cl_mem handle) {
  const std::lock_guard lock(live_buffers().mutex);
  return live_buffers().all.contains(object(handle));
}

void enter_buffers(cl_icd_dispatch& table) {
  using Table = cl_icd_dispatch;
  table.clCreateBuffer = create_buffer;
  table.clCreateSubBuffer = create_sub_buffer;
  table.clGetMemObjectInfo = get_buffer_info;
  count_references(table.clRetainMemObject, table.clReleaseMemObject);
  pass_on<&Table::clEnqueueReadBuffer, &Table::clEnqueueWriteBuffer, &Table::clEnqueueCopyBuffer,
          &Table::clEnqueueReadBufferRect, &Table::clEnqueueWriteBufferRect,
          &Table::clEnqueueCopyBufferRect, &Table::clEnqueueMapBuffer,
          &Table::clEnqueueUnmapMemObject, &Table::clSetMemObjectDestructorCallback>(table);
}

}  // namespace lanefuse::test::icd
