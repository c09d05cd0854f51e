#pragma once

namespace lanefuse::fusion {

struct Options {
  bool fusion = true;
  bool fast_math = false;

  friend bool operator==(const Options&, const Options&) = default;
};

}  // namespace lanefuse::fusion
