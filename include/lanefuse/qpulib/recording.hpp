#pragma once

// What the QPULib layer's templates and macros call. Nothing here is for users.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <source_location>
#include <string_view>

#include <lanefuse/device.hpp>
#include <lanefuse/kernel/recording.hpp>

namespace lanefuse::detail::qpu {

using Place = std::source_location;

/// A pointer points at numbers, and a table at pointers.
enum class Type : std::uint8_t { Bool, Int, Unsigned, Float, Pointer, Table };

/// An expression. The statement that uses it works it out, each time.
struct Node;
using Tree = std::shared_ptr<const Node>;

LANEFUSE_API Tree constant(Type type, std::uint32_t bits);
/// `op` is named as in IR text, and means what QPULib's counterpart does.
LANEFUSE_API Tree apply(std::string_view op, Type result, std::initializer_list<Tree> operands);

// The rest of these need a kernel that is being recorded.

LANEFUSE_API Tree parameter(Type type);
/// Zero, unless there is an `initial` value.
LANEFUSE_API Tree variable(Type type, const Tree& initial, Place place);
/// Keeps `object` until the recording ends.
LANEFUSE_API void keep(std::shared_ptr<void> object);

/// `target` is a variable or a load. Without a place, reports name the last one that was given.
LANEFUSE_API void assign(const Tree& target, const Tree& value, Place place = {});
LANEFUSE_API void gather(const Tree& load, Place place);
LANEFUSE_API void receive(const Tree& target, Place place);
LANEFUSE_API void set_stride(bool of_stores, const Tree& gap, Place place);
LANEFUSE_API void change_semaphore(int number, int by, Place place);
/// Prints `value` if there is one, and otherwise `text`.
LANEFUSE_API void print(std::string_view text, const Tree& value, Place place);

enum class Construct : std::uint8_t { If, Where, While, For };

/// A `For` records its step first, up to `begin_body`.
LANEFUSE_API void begin(Construct construct, const Tree& condition, Place place = Place::current());
LANEFUSE_API void begin_body();
LANEFUSE_API void begin_else(Place place = Place::current());
LANEFUSE_API void end(Place place = Place::current());

/// The zeroed host memory of a SharedArray, which a launch can find from any pointer into it.
class LANEFUSE_API Storage {
 public:
  Storage(std::int64_t size, int element_bytes);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  [[nodiscard]] void* data() const { return bytes_.get(); }
  [[nodiscard]] std::int64_t size() const { return size_; }

 private:
  std::int64_t size_;
  std::unique_ptr<std::byte[]> bytes_;
};

[[noreturn]] LANEFUSE_API void refuse_index(std::int64_t index, std::int64_t size);

/// A number's bits, or an array.
struct Argument {
  std::uint32_t bits = 0;
  const Storage* array = nullptr;
};

/// A Kernel without its parameter types.
class LANEFUSE_API KernelHandle {
 public:
  KernelHandle(recording::Body body, Place place);

  void set_qpus(int count);
  void run(const Device& device, std::initializer_list<Argument> arguments) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
  int qpus_ = 1;
};

}  // namespace lanefuse::detail::qpu
