#pragma once

// The words that set up the VPM and its DMA engines, for elements of 1, 2 or 4 bytes packed along a
// row. Each is for row 0 and the row's start; the shifts say where other fields are added.

#include <bit>
#include <cstdint>

namespace lanefuse::vc4::compiler::setup {

/// For reading or writing vectors in rows that follow each other.
constexpr std::uint32_t vpm(int bytes, int reads = 0) {
  return (reads & 15) << 20 | (4 / bytes) << 12 | 1 << 11 | std::countr_zero<unsigned>(bytes) << 8;
}
constexpr int vpm_row_shift(int bytes) { return 2 - std::countr_zero<unsigned>(bytes); }

/// The place within a word of the first element is added to this.
constexpr std::uint32_t width_code(int bytes) { return bytes == 4 ? 0 : 4 / bytes; }

constexpr std::uint32_t load(int bytes, int rows) {
  return 1U << 31 | width_code(bytes) << 28 | (rows & 15) << 16 | 1 << 12;
}
inline constexpr int load_place_shift = 28;
/// The pitch is 8 bytes shifted by this field, unless it is 0.
inline constexpr int load_pitch_shift = 24;
inline constexpr int load_length_shift = 20;
inline constexpr int load_row_shift = 4;
inline constexpr int max_load_rows = 16;
/// For one row any pitch will do, and this needs no second word.
inline constexpr std::uint32_t any_pitch = 3 << load_pitch_shift;
/// The second word, to which the pitch is added.
inline constexpr std::uint32_t load_pitch = 9U << 28;
inline constexpr std::uint32_t max_load_pitch = 8191;
inline constexpr std::uint32_t max_shifted_pitch = 8 << 15;

/// If not horizontal, each memory row comes from the next column.
constexpr std::uint32_t store(int bytes, bool horizontal) {
  return 2U << 30 | (horizontal ? 1 << 14 : 0) | width_code(bytes);
}
inline constexpr int store_rows_shift = 23;
inline constexpr int store_length_shift = 16;
inline constexpr int store_row_shift = 7;
inline constexpr int store_column_shift = 3;
/// The second word, to which the bytes between memory rows are added.
inline constexpr std::uint32_t store_gap = 3U << 30;
inline constexpr std::uint32_t max_store_gap = 0xffff;

}  // namespace lanefuse::vc4::compiler::setup
