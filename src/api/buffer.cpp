#include "api/buffer.hpp"

#include <limits>

#include "support/fail.hpp"

namespace lanefuse::detail {

namespace {

std::int64_t bytes_of(std::string_view operation, std::int64_t size, int element_bytes) {
  if (size < 0) fail<InvalidArgument>("{}: the size, {}, is negative", operation, size);
  if (size > std::numeric_limits<std::int64_t>::max() / element_bytes) {
    fail<OutOfMemory>("{}: {} elements of {} bytes are more than any device holds", operation, size,
                      element_bytes);
  }
  return size * element_bytes;
}

/// A buffer must not keep a borrowed stream in use after the application has let go of it.
Device without_stream(const Device& device) { return Device(device.context()); }

void require_size(std::string_view operation, const BufferHandle& buffer, std::int64_t count) {
  if (count == buffer.size) return;
  fail<ShapeError>(
      "Buffer::{}: the host range has {} elements and the buffer {}; use slice() for a part of it",
      operation, count, buffer.size);
}

}  // namespace

BufferHandle BufferHandle::allocate(const Device& device, std::int64_t size, int element_bytes) {
  const std::int64_t bytes = bytes_of("Buffer", size, element_bytes);
  return {without_stream(device), device.context().allocate(bytes), 0, size, element_bytes};
}

BufferHandle BufferHandle::borrow(const Device& device, void* pointer, std::int64_t size,
                                  int element_bytes, int align) {
  const std::int64_t bytes = bytes_of("Buffer::borrow", size, element_bytes);
  if (pointer == nullptr && size > 0) {
    fail<InvalidArgument>("Buffer::borrow: the pointer to {} elements is null", size);
  }
  if (reinterpret_cast<std::uintptr_t>(pointer) % align != 0) {
    fail<InvalidArgument>(
        "Buffer::borrow: {} is not aligned to the {} bytes that its elements need", pointer, align);
  }
  return {without_stream(device), device.context().borrow(pointer, bytes), 0, size, element_bytes};
}

BufferHandle BufferHandle::slice(std::int64_t first, std::int64_t count) const {
  if (first < 0 || count < 0 || count > size - first) {
    fail<IndexError>("Buffer::slice: {} elements from {} on are not within a buffer of {}", count,
                     first, size);
  }
  return {device, memory, offset + first * element_bytes, count, element_bytes};
}

void* BufferHandle::native_handle() const {
  if (!device.context().traits().has_addresses) {
    fail<InvalidArgument>("Buffer::native_handle: memory on {} has no addresses; use read or write",
                          device.name());
  }
  return range_of(*this).address();
}

void BufferHandle::zero() const { device.context().device().zero(range_of(*this)); }

void BufferHandle::read(void* to, std::int64_t count) const {
  require_size("read", *this, count);
  device.context().device().read(to, range_of(*this));
}

void BufferHandle::write(const void* from, std::int64_t count) const {
  require_size("write", *this, count);
  device.context().device().write(range_of(*this), from);
}

}  // namespace lanefuse::detail
