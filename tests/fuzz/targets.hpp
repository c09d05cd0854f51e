#pragma once

#include <span>
#include <string_view>

namespace lanefuse::test {

/// One of the parsers, for libFuzzer and for the inputs kept in the folder of its name.
struct FuzzTarget {
  std::string_view name;
  /// Whether the parser accepts the bytes. It throws only for a fault in Lanefuse.
  bool (*accepts)(std::string_view bytes);
};

std::span<const FuzzTarget> fuzz_targets();

}  // namespace lanefuse::test
