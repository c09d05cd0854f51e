#pragma once

// One lane of a value, with what the checker knows about it.

#include <cstdint>

#include "ir/op.hpp"
#include "ir/type.hpp"

namespace lanefuse::check {

/// Bit k stands for byte k of a lane.
using ByteMask = std::uint32_t;

constexpr ByteMask first_bytes(int count) { return (ByteMask{1} << count) - 1; }

/// Nothing, for an ordinary number. An address names the allocation that it was derived from,
/// wherever it has strayed since. A value with unset bytes says which, and where they came from.
class Shadow {
 public:
  /// Generations and steps are kept modulo this.
  static constexpr std::uint32_t detail_limit = 1 << 24;

  Shadow() = default;

  static Shadow of_address(std::uint32_t allocation, std::uint32_t generation) {
    return {0, generation, allocation};
  }
  /// An integer made from several addresses, so that only its value can say where it points.
  static Shadow of_mixed_addresses() { return {0, 1, 0}; }
  /// `origin` is the step that gave the value, and `allocation` is what it read, if anything.
  static Shadow of_unset(ByteMask bytes, std::uint32_t origin, std::uint32_t allocation = 0) {
    return bytes == 0 ? Shadow() : Shadow(bytes, origin, allocation);
  }

  [[nodiscard]] bool is_plain() const { return word_ == 0; }
  [[nodiscard]] ByteMask unset() const { return word_ & 0xff; }
  [[nodiscard]] bool is_unset() const { return unset() != 0; }
  [[nodiscard]] std::uint32_t allocation() const { return word_ >> 32; }
  [[nodiscard]] std::uint32_t generation() const { return (word_ >> 8) % detail_limit; }
  [[nodiscard]] std::uint32_t origin() const { return generation(); }

  /// The same origin, for other bytes.
  [[nodiscard]] Shadow spread_to(ByteMask bytes) const {
    return of_unset(bytes, origin(), allocation());
  }

  friend bool all_plain(Shadow a, Shadow b, Shadow c) { return (a.word_ | b.word_ | c.word_) == 0; }

 private:
  Shadow(ByteMask bytes, std::uint32_t detail, std::uint32_t allocation)
      : word_(bytes | (detail % detail_limit) << 8 | std::uint64_t{allocation} << 32) {}

  std::uint64_t word_ = 0;
};

struct Cell {
  ir::Bits bits = 0;
  Shadow shadow;
};

/// Fills memory that nothing has written. It reads as a huge number in every type.
inline constexpr std::uint8_t poison = 0x7b;

/// Arithmetic on one lane, as the rules for shadows see it.
struct LaneOperation {
  ir::Op op = ir::Op::Const;
  DType from = DType::Bool;
  DType to = DType::Bool;
};

/// The shadow of a result whose operands are not all plain. A byte is unset unless the operation
/// makes it independent of the operands' unset bytes, as `x & 0` does.
Shadow shadow_of(LaneOperation operation, const Cell& a, const Cell& b, const Cell& c);

}  // namespace lanefuse::check
