#pragma once

#include <string>

#include <fmt/format.h>

#include "devices/vc4/sim/lanes.hpp"

namespace lanefuse::vc4::sim {

/// What a part of the chip throws. The emulator adds the QPU and the instruction.
struct Fault {
  std::string text;
  /// Of the undefined value that is to blame.
  Source source = no_source;
};

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fault(fmt::format_string<Args...> format,
                                                  Args&&... args) {
  throw Fault{fmt::format(format, std::forward<Args>(args)...)};
}

}  // namespace lanefuse::vc4::sim
