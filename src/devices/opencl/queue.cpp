#include "devices/opencl/queue.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "devices/opencl/at_exit.hpp"
#include "support/fail.hpp"

namespace lanefuse::opencl {

namespace {

using backend::Range;

/// Up to this size, copying the data aside is cheaper than waiting for the queue.
constexpr std::int64_t max_staged_write = 64 << 10;
constexpr std::int64_t max_staged_bytes = 4 << 20;
constexpr std::int64_t staging_overhead = 256;
constexpr std::array<char, 4096> zeros = {};

bool is_out_of_memory(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
}

}  // namespace

Queue::Queue(const Found& found, std::string name) : found_(found), name_(std::move(name)) {}

Queue::~Queue() {
  if (!commands_) return;
  forget_at_exit(commands_.get());
  Api::get().finish(commands_.get());
}

void Queue::open() {
  const Api& api = Api::get();
  const std::array<cl_context_properties, 3> properties = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(found_.platform), 0};
  cl_int status = CL_SUCCESS;
  context_.reset(
      api.create_context(properties.data(), 1, &found_.device, nullptr, nullptr, &status));
  if (context_) commands_.reset(api.create_queue(context_.get(), found_.device, 0, &status));
  if (!commands_) {
    fail<DeviceUnavailable>("{} ({}) cannot be started: {}", name_, hardware().name,
                            error_name(status));
  }
  // Oclgrind works on the thread that waits, whose state is gone by then.
  if (hardware().kind != Hardware::Kind::Simulator) finish_at_exit(commands_.get());
}

cl_context Queue::context() {
  found_.home.require(name_);
  std::call_once(opened_, [&] { open(); });
  lose_unless_success(fault_);
  return context_.get();
}

cl_command_queue Queue::commands() {
  context();
  return commands_.get();
}

void Queue::check(cl_int status, std::string_view action) const {
  if (status == CL_SUCCESS) return;
  const std::string message = fmt::format("{} could not {}: {}", name_, action, error_name(status));
  if (is_out_of_memory(status)) throw OutOfMemory(message + "; free some arrays or buffers");
  throw Error(message);
}

void Queue::lose_unless_success(cl_int status) {
  if (status == CL_SUCCESS) return;
  fault_ = status;
  fail<DeviceLost>(
      "{} failed while running its work: {}. It cannot be used again in this process; run on the "
      "check device to find a kernel's fault",
      name_, error_name(status));
}

/// Drivers find memory at its first use, so a byte is written to learn now whether there is any.
Owned<cl_mem> Queue::try_allocate(std::int64_t bytes) {
  const Api& api = Api::get();
  cl_int status = CL_SUCCESS;
  Owned<cl_mem> buffer(api.create_buffer(context(), CL_MEM_READ_WRITE, bytes, nullptr, &status));
  if (status == CL_SUCCESS) {
    status = api.write_buffer(commands(), buffer.get(), CL_FALSE, 0, 1, zeros.data(), 0, nullptr,
                              nullptr);
  }
  if (is_out_of_memory(status) || status == CL_OUT_OF_RESOURCES ||
      status == CL_INVALID_BUFFER_SIZE) {
    return nullptr;
  }
  check(status, "allocate memory");
  return buffer;
}

Owned<cl_mem> Queue::allocate(std::int64_t bytes, std::string_view action) {
  Owned<cl_mem> buffer = try_allocate(bytes);
  if (!buffer) check(CL_MEM_OBJECT_ALLOCATION_FAILURE, action);
  return buffer;
}

void Queue::write(Range to, const void* from) {
  if (to.bytes == 0) return;
  const auto send = [&](const void* data, cl_bool waits) {
    check(Api::get().write_buffer(commands(), buffer_of(to), waits, to.offset, to.bytes, data, 0,
                                  nullptr, nullptr),
          "copy from the host");
  };
  if (to.bytes > max_staged_write) return send(from, CL_TRUE);
  std::unique_lock lock(staging_);
  const auto* first = static_cast<const char*>(from);
  send(staged_.emplace_back(first, first + to.bytes).data(), CL_FALSE);
  staged_bytes_ += to.bytes + staging_overhead;
  if (staged_bytes_ <= max_staged_bytes) return;
  lock.unlock();
  finish();
}

void Queue::read(void* to, Range from) {
  if (from.bytes == 0) return finish();
  const cl_int status = Api::get().read_buffer(commands(), buffer_of(from), CL_TRUE, from.offset,
                                               from.bytes, to, 0, nullptr, nullptr);
  if (is_out_of_memory(status)) check(status, "copy to the host");
  lose_unless_success(status);
}

void Queue::copy(Range to, Range from) {
  if (to.bytes == 0) return;
  check(Api::get().copy_buffer(commands(), buffer_of(from), buffer_of(to), from.offset, to.offset,
                               to.bytes, 0, nullptr, nullptr),
        "copy memory");
}

void Queue::zero(Range range) {
  if (range.bytes == 0) return;
  const Api& api = Api::get();
  if (hardware().version >= 120 && api.fill_buffer != nullptr) {
    const std::size_t pattern = (range.offset | range.bytes) % 4 == 0 ? 4 : 1;
    return check(api.fill_buffer(commands(), buffer_of(range), zeros.data(), pattern, range.offset,
                                 range.bytes, 0, nullptr, nullptr),
                 "zero memory");
  }
  std::int64_t done = std::min<std::int64_t>(range.bytes, zeros.size());
  check(api.write_buffer(commands(), buffer_of(range), CL_FALSE, range.offset, done, zeros.data(),
                         0, nullptr, nullptr),
        "zero memory");
  for (; done < range.bytes; done *= 2) {
    copy({range.allocation, range.offset + done, std::min(done, range.bytes - done)}, range);
  }
}

void Queue::finish() {
  cl_command_queue queue = commands();
  std::vector<std::vector<char>> sent;
  {
    const std::scoped_lock lock(staging_);
    sent.swap(staged_);
    staged_bytes_ = 0;
  }
  lose_unless_success(Api::get().finish(queue));
}

/// One buffer serves every launch, since the queue runs each upload after the kernel before it.
cl_mem Queue::block(std::string_view bytes) {
  if (!block_ || std::ssize(bytes) > block_bytes_) {
    const auto capacity = static_cast<std::int64_t>(std::bit_ceil(bytes.size() + 4096));
    block_ = allocate(capacity, "hold a launch's arguments");
    block_bytes_ = capacity;
  }
  write({block_.get(), 0, std::ssize(bytes)}, bytes.data());
  return block_.get();
}

}  // namespace lanefuse::opencl
