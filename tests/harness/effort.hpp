#pragma once

#include <cstdlib>
#include <string_view>

namespace lanefuse::test {

/// `quick`, unless LANEFUSE_TEST_FULL=1 asks for a thorough run.
template <class T>
T effort(T quick, T full) {
  const char* setting = std::getenv("LANEFUSE_TEST_FULL");
  return setting != nullptr && std::string_view(setting) == "1" ? full : quick;
}

}  // namespace lanefuse::test
