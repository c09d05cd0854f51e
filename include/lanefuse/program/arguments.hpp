#pragma once

// What the kernels of a Program take, and how to give it to them.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include <lanefuse/buffer.hpp>
#include <lanefuse/scalar.hpp>

namespace lanefuse {

/// One parameter of a kernel.
struct KernelParameter {
  enum class Kind : std::uint8_t {
    /// A number or a short vector.
    Value,
    /// A struct or a union, passed by value.
    Struct,
    /// A pointer to global or constant memory.
    Buffer,
    /// A pointer to such pointers, as `Ptr<Ptr<T>>` is.
    BufferList,
    /// A pointer to local memory.
    LocalMemory,
  };

  std::string name;
  Kind kind = Kind::Value;
  /// The scalar type of the value, or of what is pointed at. None for structs and `void`.
  std::optional<DType> dtype = {};
  /// More than 1 for a vector. In memory, OpenCL's vectors of three have four lanes.
  int lanes = 1;
  /// The size of the value, or of one thing pointed at; 1 for `void`.
  std::int64_t bytes = 0;
  /// The kernel does not write through it.
  bool read_only = false;
};

/// What the parameter takes, in words: "a buffer of float32".
LANEFUSE_API std::string to_string(const KernelParameter& parameter);

/// The argument for a `local` pointer.
struct LocalMemory {
  /// How much each group gets.
  std::int64_t bytes = 0;
};

/// As many bytes for each group, which start undefined.
inline LocalMemory local_memory(Integer bytes) { return {bytes}; }

namespace detail {

template <class T>
inline constexpr bool is_buffer = false;
template <class T>
inline constexpr bool is_buffer<Buffer<T>> = true;

/// Its bytes are its whole meaning, which is not so for a span or a string_view.
template <class T>
concept PlainStruct = (std::is_class_v<T> || std::is_union_v<T>) &&
                      std::is_trivially_copyable_v<T> && !KernelType<T> && !std::ranges::view<T>;

struct TypedBuffer {
  template <class T>
  explicit TypedBuffer(const Buffer<T>& buffer) : handle(buffer.handle()), type(value_type_of<T>) {}
  TypedBuffer(BufferHandle handle, DType element) : handle(std::move(handle)), type{element, 1} {}

  BufferHandle handle;
  ValueType type;
};

struct ByteBlock {
  std::vector<std::byte> bytes;
  /// A struct suits only a struct, but raw bytes suit any value of their size.
  bool is_struct = false;
};

LANEFUSE_API BufferHandle reinterpret(const BufferHandle& buffer, int element_bytes, int align);

}  // namespace detail

/// One argument of a launch, converted from any of the things below. It owns what it needs, so it
/// may be kept for many launches.
class KernelArgument {
 public:
  /// For Lanefuse's own use.
  using Contents = std::variant<std::vector<Scalar>, detail::ByteBlock, detail::TypedBuffer,
                                std::nullptr_t, std::vector<detail::TypedBuffer>, LocalMemory>;

  /// A number is converted to the parameter's type. It must fit, and is never a float for an
  /// integer.
  template <Element T>
  KernelArgument(T number) : KernelArgument(Scalar(number)) {}
  KernelArgument(Integer number) : KernelArgument(static_cast<std::int64_t>(number)) {}
  KernelArgument(Scalar number) : contents_(std::vector<Scalar>{number}) {}

  /// A vector needs as many lanes as the parameter, and each is converted as a number is.
  template <class T, int N>
  KernelArgument(const Vec<T, N>& lanes)
      : contents_(std::vector<Scalar>(lanes.begin(), lanes.end())) {}
  KernelArgument(std::vector<Scalar> lanes) : contents_(std::move(lanes)) {}

  /// A buffer needs the scalar type that the parameter points at, so `Buffer<float>` suits
  /// `float4*`, and must be aligned for it. Any type suits a pointer to structs or `void`.
  template <class T>
  KernelArgument(const Buffer<T>& buffer) : contents_(detail::TypedBuffer(buffer)) {}
  /// A null pointer in place of a buffer.
  KernelArgument(std::nullptr_t) : contents_(nullptr) {}
  /// Any range of buffers, for a pointer to pointers.
  template <std::ranges::input_range Range>
    requires detail::is_buffer<std::ranges::range_value_t<Range>>
  KernelArgument(const Range& buffers) : contents_(std::vector<detail::TypedBuffer>()) {
    for (const auto& each : buffers) {
      std::get<std::vector<detail::TypedBuffer>>(contents_).emplace_back(each);
    }
  }

  /// See `local_memory`.
  KernelArgument(LocalMemory memory) : contents_(memory) {}

  /// A struct by value. Its size is checked; laying it out as the kernel does is up to you.
  template <detail::PlainStruct T>
  KernelArgument(const T& value) : KernelArgument(std::as_bytes(std::span(&value, 1)), true) {}
  /// The bytes of a number, a vector or a struct, as clSetKernelArg takes them.
  static KernelArgument from_bytes(std::span<const std::byte> bytes) { return {bytes, false}; }

  /// For Lanefuse's own use.
  [[nodiscard]] const Contents& contents() const { return contents_; }
  [[nodiscard]] Contents& contents() { return contents_; }

 private:
  KernelArgument(std::span<const std::byte> bytes, bool is_struct)
      : contents_(detail::ByteBlock{{bytes.begin(), bytes.end()}, is_struct}) {}

  Contents contents_;
};

/// The same storage as elements of another type. Throws InvalidArgument unless it is aligned for
/// them and holds a whole number of them.
template <KernelType To, class From>
Buffer<To> reinterpret(const Buffer<From>& buffer) {
  return Buffer<To>(detail::reinterpret(buffer.handle(), sizeof(To), alignof(To)));
}

/// A copy of the host's structs, for a parameter that points at such structs.
template <std::ranges::contiguous_range Range>
  requires detail::PlainStruct<std::ranges::range_value_t<Range>>
Buffer<std::uint8_t> struct_buffer(const Device& device, const Range& structs) {
  const std::span bytes = std::as_bytes(std::span(structs));
  return {device, std::span(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size())};
}

/// The structs that a buffer holds, once the work issued so far is done. Throws InvalidArgument
/// unless it holds a whole number of them.
template <detail::PlainStruct T, class Held>
std::vector<T> read_structs(const Buffer<Held>& buffer) {
  const detail::BufferHandle structs = detail::reinterpret(buffer.handle(), sizeof(T), 1);
  std::vector<T> result(structs.size);
  structs.read(result.data(), structs.size);
  return result;
}

}  // namespace lanefuse
