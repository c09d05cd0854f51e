#pragma once

// The memory that the device hands out, and which of its bytes have ever been written.

#include <cstdint>
#include <map>
#include <vector>

#include "backend/device.hpp"
#include "devices/check/cell.hpp"

namespace lanefuse::check {

/// A bit for each byte of a run of memory.
class UnsetBytes {
 public:
  /// All unset.
  UnsetBytes(const std::byte* first, std::int64_t bytes)
      : first_(first), words_(bytes / word_bits + 2, ~Word{0}) {}

  /// Of at most 8 bytes.
  [[nodiscard]] ByteMask get(const std::byte* place, int bytes) const {
    const std::size_t at = place - first_;
    const Word* word = &words_[at / word_bits];
    const unsigned shift = at % word_bits;
    Word bits = word[0] >> shift;
    if (shift + bytes > word_bits) bits |= word[1] << (word_bits - shift);
    return bits & first_bytes(bytes);
  }

  void set(const std::byte* place, int bytes, ByteMask unset) {
    const Word flips = get(place, bytes) ^ (unset & first_bytes(bytes));
    const std::size_t at = place - first_;
    Word* word = &words_[at / word_bits];
    const unsigned shift = at % word_bits;
    word[0] ^= flips << shift;
    if (shift + bytes > word_bits) word[1] ^= flips >> (word_bits - shift);
  }

  void fill(const std::byte* place, std::int64_t bytes, bool unset);

 private:
  using Word = std::uint64_t;
  static constexpr unsigned word_bits = 64;

  const std::byte* first_;
  std::vector<Word> words_;
};

/// Memory that it did not allocate is an application's own, and counts as written.
class Heap {
 public:
  struct Block {
    std::int64_t bytes = 0;
    UnsetBytes unset;
    /// The pool holds it, so no buffer does.
    bool is_retired = false;
  };

  /// Null when memory is exhausted.
  void* allocate(std::int64_t bytes);
  void release(void* allocation) noexcept;
  void retire(backend::Range range) noexcept;
  void recycle(backend::Range range);

  void mark_written(backend::Range range);
  void copy(backend::Range to, backend::Range from);

  /// The block that holds all of `range`, if any.
  [[nodiscard]] Block* find(backend::Range range) noexcept;

 private:
  std::map<const std::byte*, Block> blocks_;
};

}  // namespace lanefuse::check
