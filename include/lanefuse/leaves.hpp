#pragma once

// How `compile` and `grad` take their arguments and results apart, and put them together again.

#include <cstring>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <lanefuse/array.hpp>

namespace lanefuse::detail {

/// Nested tuples, vectors and maps of arrays, laid flat.
struct Leaves {
  std::vector<Array> arrays;
  /// Lengths, the names in maps, and the bits of host numbers that the function takes as such.
  std::vector<std::uint64_t> structure;
  /// Host numbers that the function takes as arrays, with their places in `arrays`.
  std::vector<std::pair<std::size_t, Scalar>> scalars;
};

template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };

template <class T>
concept NamedParts = std::same_as<typename T::key_type, std::string> && requires {
  typename T::mapped_type;
  typename T::key_compare;
};

constexpr std::size_t words_for(std::size_t bytes) {
  return (bytes + sizeof(std::uint64_t) - 1) / sizeof(std::uint64_t);
}

template <class T>
void flatten(T value, Leaves& leaves) {
  if constexpr (std::is_same_v<T, Array>) {
    leaves.arrays.push_back(std::move(value));
  } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    static_assert(sizeof(T) <= sizeof(std::uint64_t));
    std::memcpy(&leaves.structure.emplace_back(), &value, sizeof value);
  } else if constexpr (TupleLike<T>) {
    std::apply([&](auto&... parts) { (flatten(std::move(parts), leaves), ...); }, value);
  } else if constexpr (NamedParts<T>) {
    leaves.structure.push_back(value.size());
    for (auto& [name, part] : value) {
      leaves.structure.push_back(name.size());
      const std::size_t first = leaves.structure.size();
      leaves.structure.resize(first + words_for(name.size()));
      std::memcpy(leaves.structure.data() + first, name.data(), name.size());
      flatten(std::move(part), leaves);
    }
  } else {
    static_assert(
        requires { value.push_back(value.front()); },
        "compile and grad work on arrays, numbers, and tuples, vectors and maps from strings of "
        "them");
    leaves.structure.push_back(value.size());
    for (auto& part : value) flatten(std::move(part), leaves);
  }
}

/// Rebuilds what `flatten` laid flat.
class LeafReader {
 public:
  explicit LeafReader(Leaves& leaves) : leaves_(leaves) {}

  template <class T>
  T read() {
    T value{};
    if constexpr (std::is_same_v<T, Array>) {
      value = std::move(leaves_.arrays[arrays_++]);
    } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      std::memcpy(&value, &leaves_.structure[structure_++], sizeof value);
    } else if constexpr (TupleLike<T>) {
      std::apply([&]<class... Parts>(Parts&... parts) { ((parts = read<Parts>()), ...); }, value);
    } else if constexpr (NamedParts<T>) {
      for (std::size_t left = leaves_.structure[structure_++]; left > 0; --left) {
        std::string name(leaves_.structure[structure_++], ' ');
        std::memcpy(name.data(), leaves_.structure.data() + structure_, name.size());
        structure_ += words_for(name.size());
        value.emplace_hint(value.end(), std::move(name), read<typename T::mapped_type>());
      }
    } else {
      value.resize(leaves_.structure[structure_++]);
      for (auto& part : value) part = read<typename T::value_type>();
    }
    return value;
  }

 private:
  Leaves& leaves_;
  std::size_t arrays_ = 0;
  std::size_t structure_ = 0;
};

}  // namespace lanefuse::detail
