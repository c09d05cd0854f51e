#include "devices/vc4/shared_memory.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace lanefuse::vc4 {

namespace {

/// Calls `move(offset, unit)` for each aligned word from `first` on, and each byte around those.
template <class Move>
void in_aligned_units(const std::byte* first, std::size_t bytes, const Move& move) {
  using Word = std::uintptr_t;
  std::size_t at = 0;
  for (; at < bytes && std::bit_cast<Word>(first + at) % sizeof(Word) != 0; ++at)
    move(at, std::uint8_t{});
  for (; bytes - at >= sizeof(Word); at += sizeof(Word)) move(at, Word{});
  for (; at < bytes; ++at) move(at, std::uint8_t{});
}

}  // namespace

void write_shared(std::byte* to, std::span<const std::byte> from) {
  in_aligned_units(to, from.size(), [&]<class Unit>(std::size_t at, Unit unit) {
    std::memcpy(&unit, &from[at], sizeof unit);
    *reinterpret_cast<volatile Unit*>(to + at) = unit;
  });
}

void read_shared(std::span<std::byte> to, const std::byte* from) {
  in_aligned_units(from, to.size(), [&]<class Unit>(std::size_t at, Unit unit) {
    unit = *reinterpret_cast<const volatile Unit*>(from + at);
    std::memcpy(&to[at], &unit, sizeof unit);
  });
}

void copy_shared(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::array<std::byte, 1024> buffer = {};
  for (std::size_t at = 0; at < bytes; at += buffer.size()) {
    const std::span piece = std::span(buffer).first(std::min(buffer.size(), bytes - at));
    read_shared(piece, from + at);
    write_shared(to + at, piece);
  }
}

void zero_shared(std::byte* to, std::size_t bytes) {
  in_aligned_units(to, bytes, [&]<class Unit>(std::size_t at, Unit zero) {
    *reinterpret_cast<volatile Unit*>(to + at) = zero;
  });
}

}  // namespace lanefuse::vc4
