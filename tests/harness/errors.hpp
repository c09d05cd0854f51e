#pragma once

#include <string>

#include <gmock/gmock.h>
#include <lanefuse/error.hpp>

namespace lanefuse::test {

/// Expects `action` to throw an `Exception` whose message holds every one of `parts`.
template <class Exception, class Action>
void expect_error(const Action& action, std::initializer_list<std::string> parts) {
  try {
    action();
    ADD_FAILURE() << "nothing was thrown; expected " << testing::PrintToString(parts);
  } catch (const Exception& error) {
    for (const std::string& part : parts) EXPECT_THAT(error.what(), testing::HasSubstr(part));
  }
}

}  // namespace lanefuse::test
