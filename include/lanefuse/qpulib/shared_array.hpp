#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include <lanefuse/qpulib/recording.hpp>

namespace lanefuse::qpulib {

/// Host memory that a kernel on any device can be given. T is a number of 32 bits, or a pointer to
/// such numbers in another SharedArray.
template <class T>
class SharedArray {
  static_assert(sizeof(T) == 4 || std::is_pointer_v<T>);

 public:
  /// Empty.
  SharedArray() = default;
  /// `count` zeroed elements. Throws InvalidArgument or OutOfMemory.
  explicit SharedArray(std::int64_t count) { alloc(count); }
  /// Pointers into it stay valid.
  SharedArray(SharedArray&& other) noexcept
      : size(std::exchange(other.size, 0)), storage_(std::move(other.storage_)) {}
  SharedArray& operator=(SharedArray&& other) noexcept {
    size = std::exchange(other.size, 0);
    storage_ = std::move(other.storage_);
    return *this;
  }
  ~SharedArray() = default;

  /// Replaces the contents by `count` zeroed elements.
  void alloc(std::int64_t count) {
    storage_ = std::make_unique<detail::qpu::Storage>(count, sizeof(T));
    size = static_cast<std::uint32_t>(count);
  }
  void dealloc() { *this = {}; }

  /// Throws IndexError.
  T& operator[](std::int64_t index) { return *at(index); }
  const T& operator[](std::int64_t index) const { return *at(index); }

  /// The first element. The host may use it, and put it or one further on in a SharedArray<T*>.
  [[nodiscard]] T* getPointer() const {  // NOLINT(readability-identifier-naming): QPULib's name
    return storage_ ? static_cast<T*>(storage_->data()) : nullptr;
  }

  /// For Lanefuse's own use.
  [[nodiscard]] const detail::qpu::Storage* storage() const { return storage_.get(); }

  /// The number of elements; only to be read.
  std::uint32_t size = 0;

 private:
  [[nodiscard]] T* at(std::int64_t index) const {
    if (index < 0 || index >= size) detail::qpu::refuse_index(index, size);
    return getPointer() + index;
  }

  std::unique_ptr<detail::qpu::Storage> storage_;
};

}  // namespace lanefuse::qpulib
