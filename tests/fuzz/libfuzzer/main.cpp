// The entry point for libFuzzer. LANEFUSE_FUZZ_TARGET names the parser.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>

#include "fuzz/targets.hpp"

namespace {

using lanefuse::test::FuzzTarget;

const FuzzTarget& chosen_target() {
  const char* name = std::getenv("LANEFUSE_FUZZ_TARGET");
  const std::span all = lanefuse::test::fuzz_targets();
  const auto found = std::ranges::find(all, name != nullptr ? name : "", &FuzzTarget::name);
  if (found == all.end()) throw std::invalid_argument("LANEFUSE_FUZZ_TARGET names no target");
  return *found;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const FuzzTarget& target = chosen_target();
  target.accepts({reinterpret_cast<const char*>(data), size});
  return 0;
}
