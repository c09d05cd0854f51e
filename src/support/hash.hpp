#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace lanefuse {

/// Wide enough to stand for its input in a cache. Not proof against a deliberate collision.
struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  [[nodiscard]] std::string hex() const;
  auto operator<=>(const Digest&) const = default;
};

/// The same in every process.
Digest digest(std::string_view bytes);

/// Folds `value` into a running hash, for tables in memory.
constexpr std::uint64_t hash_combine(std::uint64_t seed, std::uint64_t value) {
  std::uint64_t mixed = (seed ^ (seed >> 31) ^ value) * 0x9e3779b97f4a7c15ULL + seed;
  mixed = (mixed ^ (mixed >> 29)) * 0xbf58476d1ce4e5b9ULL;
  return mixed ^ (mixed >> 32);
}

}  // namespace lanefuse
