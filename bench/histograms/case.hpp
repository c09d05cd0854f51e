#pragma once

// One point of the histogram benchmark, and the formulas for its inputs, which inputs.py repeats.

#include <array>
#include <cstddef>
#include <cstdint>
#include <istream>
#include <stdexcept>
#include <string>
#include <string_view>

#ifdef __CUDACC__
#define BENCH_ANYWHERE __host__ __device__
#else
#define BENCH_ANYWHERE
#endif

namespace bench::histograms {

enum class Operator : std::uint8_t { Count, Add, Saturating, Argmax };
enum class Keys : std::uint8_t { RaceFactor1, RaceFactor63, Zipf, Bytes };

inline constexpr std::array<std::string_view, 4> operator_names = {"count", "add", "saturating",
                                                                   "argmax"};
inline constexpr std::array<std::string_view, 4> key_names = {"rf1", "rf63", "zipf", "bytes"};

inline constexpr int saturation = (1 << 24) - 1;
/// The value and the index of a bin of `argmax` that no key names.
inline constexpr int no_maximum = -1;

struct Case {
  Operator op = Operator::Count;
  Keys keys = Keys::RaceFactor1;
  std::uint32_t bins = 0;
};

template <class Enum>
Enum named(const std::array<std::string_view, 4>& names, const std::string& name) {
  for (std::size_t k = 0; k < names.size(); ++k) {
    if (names[k] == name) return static_cast<Enum>(k);
  }
  throw std::invalid_argument("'" + name + "' names no operator or kind of keys");
}

/// Reads "add rf63 505".
inline std::istream& operator>>(std::istream& in, Case& point) {
  std::string op;
  std::string keys;
  if (in >> op >> keys >> point.bins) {
    point.op = named<Operator>(operator_names, op);
    point.keys = named<Keys>(key_names, keys);
  }
  return in;
}

/// Each use of randomness has a stream of its own.
inline constexpr std::uint32_t key_stream = 0x1234'5678;
inline constexpr std::uint32_t octave_stream = 0x5678'9abc;
inline constexpr std::uint32_t value_stream = 0x9abc'def0;

/// MurmurHash3's finaliser. `Bits` is a uint32 or an array of them.
template <class Bits>
BENCH_ANYWHERE Bits random_bits(Bits position, std::uint32_t stream) {
  Bits x = position + stream;
  x = (x ^ (x >> 16)) * 0x85eb'ca6bU;
  x = (x ^ (x >> 13)) * 0xc2b2'ae35U;
  return x ^ (x >> 16);
}

/// The numbers in a case's formula for keys.
struct KeyFormula {
  explicit KeyFormula(const Case& point)
      : is_zipf(point.keys == Keys::Zipf),
        spacing(point.keys == Keys::RaceFactor63 ? 63 : 1),
        distinct(point.bins < spacing ? 1 : point.bins / spacing) {
    while (point.bins >> octaves != 0) ++octaves;
  }

  /// Zipf's law in steps: the ranks from each power of two to the next get an equal share.
  template <class Bits>
  [[nodiscard]] BENCH_ANYWHERE Bits at(const Bits& position) const {
    const Bits bits = random_bits(position, key_stream);
    if (!is_zipf) return bits % distinct * spacing;
    const Bits first = (1U << (random_bits(position, octave_stream) % octaves)) - 1U;
    return (first + (bits & first)) % distinct;
  }

  bool is_zipf;
  std::uint32_t spacing;
  std::uint32_t distinct;
  std::uint32_t octaves = 0;
};

/// 1 to 4 for `saturating`. Otherwise 24 bits, which `add` scales by `float_unit`.
template <class Bits>
BENCH_ANYWHERE Bits value_at(Operator op, const Bits& position) {
  const Bits bits = random_bits(position, value_stream);
  return op == Operator::Saturating ? (bits >> 30) + 1U : bits >> 8;
}

inline constexpr float float_unit = 0x1p-24F;

}  // namespace bench::histograms
