#pragma once

#include <cstdint>
#include <string_view>

#include "array/call.hpp"

namespace lanefuse::ops {

/// For a call that builds nodes `count` times over, and would take all the host's memory trying.
inline void check_repetitions(const graph::Call& call, std::int64_t count, std::string_view what) {
  constexpr std::int64_t most = std::int64_t{1} << 24;
  if (count > most)
    call.fail<InvalidArgument>("{} {} are too many; the limit is 2^24", count, what);
}

}  // namespace lanefuse::ops
