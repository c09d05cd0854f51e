#pragma once

// Exchanging arrays with other libraries, whose types and strides are known only at run time.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <lanefuse/array.hpp>

namespace lanefuse {

/// Elements that lie somewhere in memory.
struct Strided {
  /// The address of the element at position 0 of every axis.
  void* data = nullptr;
  DType dtype = float32;
  Shape shape = {};
  /// For each axis, the distance between neighbours in elements. None stands for row-major order.
  std::vector<std::int64_t> strides = {};
  /// Whatever keeps the memory alive.
  std::shared_ptr<const void> owner = {};
};

/// Copies elements from the host's memory, converted to `type` as `astype` would.
LANEFUSE_API Array asarray(const Strided& host, const Device& device = default_device(),
                           std::optional<DType> type = {}, Caller caller = Caller::current());

/// Copies host numbers in row-major order, each of which must fit the type. By default that is
/// `float32` if any is floating, `bool_` if all are bools, and otherwise `int64`.
LANEFUSE_API Array asarray(const std::vector<Scalar>& numbers, const Shape& shape,
                           const Device& device = default_device(), std::optional<DType> type = {},
                           Caller caller = Caller::current());

/// Evaluates `x`, and copies its elements in row-major order to `host`, which has `x.nbytes()`.
LANEFUSE_API void read_bytes(Input x, std::span<std::byte> host);

/// An array in the application's own memory, which `device` must be able to reach. Lanefuse never
/// writes to it, and keeps the owner until all its work there is done. Do not write to it until the
/// results that depend on it are evaluated.
LANEFUSE_API Array borrow(const Strided& memory, const Device& device,
                          Caller caller = Caller::current());

/// Evaluates `x`, and copies it if it lies in borrowed memory, whose owner is then free to write.
LANEFUSE_API Array owned(Input x);

/// For `share`.
struct ShareOptions {
  /// On `cuda`, the stream that will use the memory; by default, the default stream. Its later work
  /// waits for the elements, and the memory is not reused before that work is done.
  void* stream = nullptr;
  /// Gives a copy in row-major order, which may be written to.
  bool copy = false;
};

/// Evaluates `x`, and tells where on its device the elements lie. They stay there while the owner
/// lives, and must not be written to. Strides may be zero or negative.
LANEFUSE_API Strided share(Input x, const ShareOptions& options = {});

/// The stream on which `device` issues its work now, for ordering other work before it. Null for a
/// device without streams.
LANEFUSE_API void* native_stream(const Device& device);

}  // namespace lanefuse
