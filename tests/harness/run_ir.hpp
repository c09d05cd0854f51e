#pragma once

// Runs IR on a device directly, beneath the runtime and its caches.

#include <cstring>
#include <string_view>
#include <vector>

#include "backend/device.hpp"

namespace lanefuse::test {

using Bytes = std::vector<std::uint8_t>;

template <class T>
Bytes to_bytes(const std::vector<T>& values) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(values.data());
  return {first, first + values.size() * sizeof(T)};
}

template <class T>
std::vector<T> from_bytes(const Bytes& bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
  return values;
}

struct Trial {
  ir::Function kernel;
  backend::Grid grid;
  /// For each parameter, a buffer's contents or a value's bytes.
  std::vector<Bytes> arguments;
};

/// The one function in `text`, which lacks the version line.
ir::Function parse_function(std::string_view text);

/// The arguments as the launch leaves them.
std::vector<Bytes> run_ir(backend::Device& device, const Trial& trial,
                          const backend::CompileOptions& options = {});
/// On `check`, with subgroups of `subgroup_size` unless the kernel requires its own.
std::vector<Bytes> run_reference(Trial trial, int subgroup_size);

/// Empty if they are equal; otherwise says where they first differ.
std::string first_difference(const std::vector<Bytes>& actual, const std::vector<Bytes>& expected);

}  // namespace lanefuse::test
