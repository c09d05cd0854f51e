#pragma once

#include <lanefuse/device.hpp>

namespace lanefuse::test {

/// It is far slower than `check`, and takes correct locks for races.
inline bool is_oclgrind(const Device& device) {
  return device.description().starts_with("Oclgrind");
}

}  // namespace lanefuse::test
