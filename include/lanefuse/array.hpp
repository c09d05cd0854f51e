#pragma once

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <optional>
#include <ranges>
#include <source_location>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include <lanefuse/device.hpp>
#include <lanefuse/dtype.hpp>
#include <lanefuse/export.hpp>
#include <lanefuse/scalar.hpp>
#include <lanefuse/shape.hpp>

namespace lanefuse {

/// The caller's line, for messages. Parameters of this type fill themselves in.
using Caller = std::source_location;

struct Input;

namespace detail {

class Node;
struct ArrayAccess;

/// The argument of Array::operator[], which cannot have a second parameter for the caller.
struct Subscripts {
  template <std::convertible_to<Subscript> T>
  Subscripts(T one, Caller caller = Caller::current()) : list{Subscript(one)}, caller(caller) {}
  Subscripts(std::initializer_list<Subscript> list, Caller caller = Caller::current())
      : list(list), caller(caller) {}
  Subscripts(std::vector<Subscript> list, Caller caller = Caller::current())
      : list(std::move(list)), caller(caller) {}

  std::vector<Subscript> list;
  Caller caller;
};

}  // namespace detail

/// An immutable n-dimensional array on a device. Operations only record what to compute; a read or
/// `eval` fuses and runs them. Copies are cheap, and assignment rebinds the one handle.
class LANEFUSE_API Array {
 public:
  /// Holds nothing, as does an Array that was moved from; any use but assignment throws.
  Array() = default;
  Array(const Array&) = default;
  Array(Array&&) noexcept = default;
  /// Only a named Array can be assigned to, so `x[0] = y`, which would change nothing, is an error.
  Array& operator=(const Array&) & = default;
  Array& operator=(Array&&) & noexcept = default;
  ~Array() = default;

  [[nodiscard]] const Shape& shape() const;
  /// The extent of one axis.
  [[nodiscard]] std::int64_t shape(Integer axis, Caller caller = Caller::current()) const;
  [[nodiscard]] int ndim() const;
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] std::int64_t nbytes() const;
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] Device device() const;
  /// Whether its elements are in memory, so that reading them computes nothing.
  [[nodiscard]] bool is_evaluated() const;
  /// Whether it is a matrix that stores only some entries, the rest being zero.
  [[nodiscard]] bool is_sparse() const;
  /// The number of stored entries, some of which may be zero. A dense array stores all.
  [[nodiscard]] std::int64_t nnz() const;

  // A temporary lives to the end of its statement, where evaluation would take it for an array that
  // the user holds and keep it. So each of these has a form that lets go of a temporary.

  /// The transpose of a matrix. An array of fewer axes is its own transpose.
  [[nodiscard]] Array T(Caller caller = Caller::current()) const& { return Array(*this).T(caller); }
  [[nodiscard]] Array T(Caller caller = Caller::current()) &&;
  /// Swaps the last two axes.
  [[nodiscard]] Array mT(Caller caller = Caller::current()) const& {
    return Array(*this).mT(caller);
  }
  [[nodiscard]] Array mT(Caller caller = Caller::current()) &&;
  /// As `take(x, indices, 0)`. Bools are a mask over the leading axes instead, which become one;
  /// see `compress`.
  Array operator[](const Input& indices) const&;
  Array operator[](const Input& indices) &&;
  /// A view: `x[3]`, `x[lf::Slice{1, 9, 2}]`, `x[{lf::ellipsis, -1}]`. See `update` to change one.
  Array operator[](const detail::Subscripts& at) const&;
  Array operator[](const detail::Subscripts& at) &&;
  /// Converts the elements. Floats saturate when they become integers, NaN giving 0.
  [[nodiscard]] Array astype(DType type, Caller caller = Caller::current()) const& {
    return Array(*this).astype(type, caller);
  }
  [[nodiscard]] Array astype(DType type, Caller caller = Caller::current()) &&;
  /// The same elements, as a dense array.
  [[nodiscard]] Array to_dense(Caller caller = Caller::current()) const& {
    return Array(*this).to_dense(caller);
  }
  [[nodiscard]] Array to_dense(Caller caller = Caller::current()) &&;
  /// A sparse matrix of the elements that are not zero, evaluated now; itself if it is sparse.
  [[nodiscard]] Array to_csr(Caller caller = Caller::current()) const& {
    return Array(*this).to_csr(caller);
  }
  [[nodiscard]] Array to_csr(Caller caller = Caller::current()) &&;

  /// A copy on `target`, evaluated now; the array itself if it is there already.
  [[nodiscard]] Array to(const Device& target, Caller caller = Caller::current()) const;

  /// The elements in row-major order, converted to E as `astype` would.
  template <Element E>
  [[nodiscard]] std::vector<E> to_vector(Caller caller = Caller::current()) const {
    using Stored = std::conditional_t<std::is_same_v<E, bool>, std::uint8_t, E>;
    std::vector<Stored> elements(prepare_read("to_vector", caller));
    read(elements.data(), dtype_of<E>, caller);
    if constexpr (std::is_same_v<E, bool>) {
      return {elements.begin(), elements.end()};
    } else {
      return elements;
    }
  }

  /// The only element, converted to E as `astype` would.
  template <Element E>
  [[nodiscard]] E item(Caller caller = Caller::current()) const {
    E element{};
    read_item(&element, dtype_of<E>, caller);
    return element;
  }

 private:
  friend struct detail::ArrayAccess;

  std::size_t prepare_read(const char* operation, Caller caller) const;
  void read(void* to, DType type, Caller caller) const;
  void read_item(void* to, DType type, Caller caller) const;

  std::shared_ptr<detail::Node> node_;
  int result_ = 0;
};

/// Evaluates the array and shows it as nested rows; a large one shows only its edges.
LANEFUSE_API std::string to_string(const Array& array, Caller caller = Caller::current());
LANEFUSE_API std::ostream& operator<<(std::ostream& out, const Array& array);

// The three types below are only for parameters. Each notes the caller's line, and hands its arrays
// over to the callee so that no temporary outlives the call.

/// A parameter that takes an Array.
struct Input {
  Input(Array array, Caller caller = Caller::current()) : array(std::move(array)), caller(caller) {}

  mutable Array array;
  Caller caller;
};

/// A parameter that takes arrays in braces, or in a vector, another range, a tuple or a pair.
struct Inputs {
  Inputs(std::initializer_list<Input> list, Caller caller = Caller::current()) : caller(caller) {
    for (const Input& input : list) arrays.push_back(std::move(input.array));
  }
  Inputs(std::vector<Array> arrays, Caller caller = Caller::current())
      : arrays(std::move(arrays)), caller(caller) {}
  template <std::ranges::input_range Range>
    requires std::same_as<std::ranges::range_value_t<Range>, Array> &&
             (!std::same_as<std::remove_cvref_t<Range>, std::vector<Array>>)
  Inputs(Range&& range, Caller caller = Caller::current()) : caller(caller) {
    for (auto&& array : range) arrays.push_back(array);
  }
  template <std::convertible_to<Array>... Parts>
  Inputs(std::tuple<Parts...> tuple, Caller caller = Caller::current()) : caller(caller) {
    std::apply([&](auto&... parts) { (arrays.push_back(std::forward<Parts>(parts)), ...); }, tuple);
  }
  Inputs(std::pair<Array, Array> pair, Caller caller = Caller::current())
      : Inputs({std::move(pair.first), std::move(pair.second)}, caller) {}

  std::vector<Array> arrays;
  Caller caller;
};

/// A parameter that takes an Array or a host number.
struct Operand {
  Operand(Array array, Caller caller = Caller::current())
      : array(std::move(array)), caller(caller) {}
  Operand(Scalar number, Caller caller = Caller::current()) : scalar(number), caller(caller) {}
  template <class Number>
    requires std::is_arithmetic_v<Number> || std::same_as<Number, Half>
  Operand(Number number, Caller caller = Caller::current()) : scalar(number), caller(caller) {}

  Array array;
  std::optional<Scalar> scalar;
  Caller caller;
};

}  // namespace lanefuse
