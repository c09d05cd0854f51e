#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace bench {

struct LocalBytes {
  std::size_t bytes;
};

/// A vector is a buffer's first contents.
using Argument = std::variant<int, float, LocalBytes, std::vector<float>, std::vector<int>,
                              std::vector<std::uint8_t>>;

/// One launch of the kernel in kernels/NAME.cl. Its last argument is its result.
struct Workload {
  std::string size;
  std::vector<std::size_t> global;
  std::vector<std::size_t> local;
  std::vector<Argument> arguments;
  /// The result of the first launch, worked out on the host.
  std::vector<double> expected;
  /// For each element, as a share of the largest expected.
  double tolerance = 1e-5;
  /// The share of elements that may be further off, where the arithmetic is chaotic.
  double outliers = 0;
};

struct NamedWorkload {
  const char* name;
  Workload (*make)();
};

std::span<const NamedWorkload> workloads();

}  // namespace bench
