#pragma once

#include <concepts>
#include <optional>
#include <string>

#include <lanefuse/array.hpp>

namespace lanefuse {

namespace detail {

/// Several arguments, of which some are lists of arrays and the rest arrays.
template <class... Parts>
concept MixedLists = sizeof...(Parts) > 1 && (std::convertible_to<Parts, Inputs> || ...) &&
                     ((std::convertible_to<Parts, Inputs> || std::convertible_to<Parts, Array>) &&
                      ...);

template <class... Parts>
Inputs joined(Parts&&... parts) {
  Inputs all(std::vector<Array>{}, Caller());
  const auto append = [&](Inputs list) {
    for (Array& array : list.arrays) all.arrays.push_back(std::move(array));
  };
  (append({std::forward<Parts>(parts)}), ...);
  return all;
}

}  // namespace detail

/// Starts computing the arrays; those evaluated together share kernels. It does not wait for an
/// asynchronous device, and does nothing while `compile` traces.
LANEFUSE_API void eval(Inputs arrays);
inline void eval(Input array) { eval(Inputs({std::move(array.array)}, array.caller)); }
inline void eval(std::initializer_list<Input> arrays, Caller caller = Caller::current()) {
  eval(Inputs(arrays, caller));
}
template <class... Parts>
  requires detail::MixedLists<Parts...>
void eval(Parts&&... parts) {
  eval(detail::joined(std::forward<Parts>(parts)...));
}
template <std::convertible_to<Array>... Rest>
void eval(Input first, Input second, Rest&&... rest) {
  const Caller caller = first.caller;
  eval(Inputs({std::move(first), std::move(second), std::forward<Rest>(rest)...}, caller));
}

/// Lines to read, or a graph for `dot`.
enum class ExplainFormat : std::uint8_t { Text, Graphviz };

/// For `explain`.
struct ExplainOptions {
  ExplainFormat format = ExplainFormat::Text;
};

/// What `eval` would do, without compiling or running anything: each kernel, its template, what it
/// reads and writes, the bytes it moves, and why it could not be part of an earlier one. The
/// wording is for people and may change.
LANEFUSE_API std::string explain(Inputs arrays, const ExplainOptions& options = {});
inline std::string explain(Input array, const ExplainOptions& options = {}) {
  return explain(Inputs({std::move(array.array)}, array.caller), options);
}
inline std::string explain(std::initializer_list<Input> arrays, const ExplainOptions& options = {},
                           Caller caller = Caller::current()) {
  return explain(Inputs(arrays, caller), options);
}
template <class... Parts>
  requires detail::MixedLists<Parts...>
std::string explain(Parts&&... parts) {
  return explain(detail::joined(std::forward<Parts>(parts)...));
}
template <std::convertible_to<Array>... Rest>
std::string explain(Input first, Input second, Rest&&... rest) {
  const Caller caller = first.caller;
  return explain(
      Inputs({std::move(first), std::move(second), std::forward<Rest>(rest)...}, caller));
}

/// How arrays are evaluated. A member left empty keeps its current value.
struct EvalOptions {
  /// On by default. When off, each operation is a kernel that stores its result.
  std::optional<bool> fusion = {};
  /// Off by default. Allows contraction and approximate maths.
  std::optional<bool> fast_math = {};
};

/// Applies options to what this thread evaluates while the object lives:
/// `lf::ScopedOptions unfused({.fusion = false});`
class LANEFUSE_API ScopedOptions {
 public:
  [[nodiscard]] explicit ScopedOptions(EvalOptions options);
  ScopedOptions(const ScopedOptions&) = delete;
  ScopedOptions& operator=(const ScopedOptions&) = delete;
  ~ScopedOptions();

 private:
  EvalOptions outer_;
};

}  // namespace lanefuse
