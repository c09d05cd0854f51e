#pragma once

#include <lanefuse/qpulib/recording.hpp>

namespace lanefuse::detail::qpu {

struct Element {
  const Storage* array = nullptr;
  std::int32_t index = 0;
};

/// The element of a live array of numbers that `pointer` points at, or the end of one. There is no
/// array if it does neither.
Element find_element(const void* pointer);

}  // namespace lanefuse::detail::qpu
