#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <utility>
#include <vector>

#include <lanefuse/device.hpp>
#include <lanefuse/shape.hpp>
#include <lanefuse/vec.hpp>

namespace lanefuse {

namespace runtime {
struct Memory;
}

namespace detail {

/// A Buffer without its element type.
struct LANEFUSE_API BufferHandle {
  /// The contents are undefined.
  static BufferHandle allocate(const Device& device, std::int64_t size, int element_bytes);
  static BufferHandle borrow(const Device& device, void* pointer, std::int64_t size,
                             int element_bytes, int align);

  [[nodiscard]] BufferHandle slice(std::int64_t first, std::int64_t count) const;
  [[nodiscard]] void* native_handle() const;
  void zero() const;
  void read(void* to, std::int64_t count) const;
  void write(const void* from, std::int64_t count) const;

  Device device;
  std::shared_ptr<const runtime::Memory> memory;
  /// In bytes, from the start of `memory`.
  std::int64_t offset;
  /// In elements.
  std::int64_t size;
  int element_bytes;
};

template <class R, class T>
concept RangeOf = std::ranges::sized_range<R> && std::same_as<std::ranges::range_value_t<R>, T>;

}  // namespace detail

/// Mutable memory on a device, for kernels to read and write. Copies share their storage.
template <KernelType T>
class Buffer {
 public:
  using value_type = T;

  /// `size` zeroed elements. Throws OutOfMemory.
  template <std::integral Size>
  Buffer(const Device& device, Size size)
      : handle_(detail::BufferHandle::allocate(device, Integer(size), sizeof(T))) {
    handle_.zero();
  }

  /// A copy of the host's elements.
  template <detail::RangeOf<T> Range>
  Buffer(const Device& device, const Range& elements)
      : handle_(detail::BufferHandle::allocate(device, std::ranges::ssize(elements), sizeof(T))) {
    write(elements);
  }
  Buffer(const Device& device, std::initializer_list<T> elements)
      : Buffer(device, std::ranges::subrange(elements)) {}

  /// For Lanefuse's own use.
  explicit Buffer(detail::BufferHandle handle) : handle_(std::move(handle)) {}

  /// There are no moves, so a Buffer is never left without storage.
  Buffer(const Buffer&) = default;
  Buffer& operator=(const Buffer&) = default;
  ~Buffer() = default;

  /// Works in the application's own memory, which `device` must be able to reach and which must
  /// outlive the work. Lanefuse never frees it.
  static Buffer borrow(const Device& device, T* pointer, Integer size) {
    return Buffer(detail::BufferHandle::borrow(device, pointer, size, sizeof(T), alignof(T)));
  }

  /// The device that holds the memory.
  [[nodiscard]] const Device& device() const { return handle_.device; }
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const { return handle_.size; }
  /// The address of the first element on the device; on cuda, what cudaMalloc would give.
  [[nodiscard]] void* native_handle() const { return handle_.native_handle(); }

  /// The `count` elements from `first` on, sharing this buffer's storage. Throws IndexError.
  [[nodiscard]] Buffer slice(Integer first, Integer count) const {
    return Buffer(handle_.slice(first, count));
  }

  /// Waits for the work issued so far and fills `elements`, which must have this buffer's size.
  template <detail::RangeOf<T> Range>
    requires std::ranges::output_range<Range, T> || std::same_as<Range, std::vector<bool>&>
  void read(Range&& elements) const {
    if constexpr (std::ranges::contiguous_range<Range>) {
      handle_.read(std::ranges::data(elements), std::ranges::ssize(elements));
    } else {
      const auto staged = std::make_unique<T[]>(std::ranges::size(elements));
      handle_.read(staged.get(), std::ranges::ssize(elements));
      std::copy_n(staged.get(), size(), std::ranges::begin(elements));
    }
  }

  /// Replaces the contents, after the work issued so far. `elements` must have this buffer's size,
  /// and may change as soon as this returns.
  template <detail::RangeOf<T> Range>
  void write(const Range& elements) const {
    if constexpr (std::ranges::contiguous_range<Range>) {
      handle_.write(std::ranges::data(elements), std::ranges::ssize(elements));
    } else {
      const auto staged = std::make_unique<T[]>(std::ranges::size(elements));
      std::ranges::copy(elements, staged.get());
      handle_.write(staged.get(), std::ranges::ssize(elements));
    }
  }
  void write(std::initializer_list<T> elements) const { write(std::ranges::subrange(elements)); }

  /// As `read`, into a new vector.
  [[nodiscard]] std::vector<T> to_vector() const {
    std::vector<T> elements(size());
    read(elements);
    return elements;
  }

  /// For Lanefuse's own use.
  [[nodiscard]] const detail::BufferHandle& handle() const { return handle_; }

 private:
  detail::BufferHandle handle_;
};

template <std::ranges::sized_range Range>
Buffer(const Device&, const Range&) -> Buffer<std::ranges::range_value_t<Range>>;

}  // namespace lanefuse
