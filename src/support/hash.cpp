#include "support/hash.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include <fmt/core.h>

namespace lanefuse {

std::string Digest::hex() const { return fmt::format("{:016x}{:016x}", high, low); }

Digest digest(std::string_view bytes) {
  Digest state{.high = bytes.size(), .low = 0x6a09e667f3bcc908ULL};
  // Feistel rounds are invertible, so inputs that differ in one word never collide.
  const auto stir = [&state] {
    state.high ^= hash_combine(0x3c6ef372fe94f82bULL, state.low);
    state.low ^= std::rotl(hash_combine(0xa54ff53a5f1d36f1ULL, state.high), 23);
  };
  for (std::size_t at = 0; at < bytes.size(); at += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, std::min<std::size_t>(8, bytes.size() - at));
    state.low += word;
    stir();
  }
  stir();
  return state;
}

}  // namespace lanefuse
