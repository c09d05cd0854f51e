#include "devices/cpu/abi.hpp"

#include <cstdio>
#include <new>

#include "backend/print.hpp"

namespace lanefuse::cpu {

void print_values(const char* text, std::size_t text_bytes, const ir::Type* types,
                  std::size_t count, const ir::Bits* lanes) noexcept {
  try {
    const std::string line = backend::printed_text({text, text_bytes}, {types, count},
                                                   [&](std::size_t, int) { return *lanes++; });
    std::fwrite(line.data(), 1, line.size(), stdout);
  } catch (const std::bad_alloc&) {
    // Nothing can unwind through generated code.
    std::fwrite(text, 1, text_bytes, stdout);
  }
}

}  // namespace lanefuse::cpu
