// The VPM, both DMA engines, the TMUs and the uniforms.

#include <cstring>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "devices/vc4/sim/bench.hpp"

namespace lanefuse::test {
namespace {

using fmt::format;
using testing::Each;
using Word = std::uint32_t;

/// The VPM, as 64 rows of 16 words, or any other memory.
struct Image {
  Words words;

  [[nodiscard]] Word get(int byte, int bytes) const {
    Word value = 0;
    std::memcpy(&value, reinterpret_cast<const char*>(words.data()) + byte, bytes);
    return value;
  }
  void set(int byte, int bytes, Word value) {
    std::memcpy(reinterpret_cast<char*>(words.data()) + byte, &value, bytes);
  }
};

int byte_at(int y, int x, int byte = 0) { return 64 * y + 4 * x + byte; }

Words noise(Word seed, int count = 1024) {
  Words words = counting(seed << 12, count);
  for (Word& word : words) word = (word * 0x9e3779b1 ^ word >> 3) * 0x85ebca6b;
  return words;
}

/// Runs `code` on a VPM that holds `noise(1)`, with the address of `noise(2)` as its one uniform.
class Window : public testing::Test {
 protected:
  void run(const std::string& code) {
    Bench bench;
    const Word in = bench.buffer(noise(1));
    const Word data = bench.buffer(noise(2));
    std::string text;
    for (int y = 0; y < 64; y += 16) text += load({.rows = 16, .y = y});
    bench.run(text + code + store({.rows = 64}),
              {in, in + 1024, in + 2048, in + 3072, data + offset_, in});
    EXPECT_EQ(bench.contents(in), vpm_.words) << code;
    EXPECT_EQ(bench.contents(data), memory_.words) << code;
    vpm_ = {noise(1)};
    memory_ = {noise(2)};
  }

  /// The test makes these what it expects.
  Image vpm_ = {noise(1)};
  Image memory_ = {noise(2)};
  int offset_ = 0;
};

/// Where lane `i` lies for a vector at row `y` and column `x`, in the half or byte `part`.
int place_of(const VpmSetup& mode, int y, int x, int part, int i) {
  const int bytes = 1 << mode.size;
  const int in_word = 4 / bytes;
  const int word = mode.is_laned ? i : part * 4 * bytes + i / in_word;
  const int byte = bytes * (mode.is_laned ? part : i % in_word);
  return mode.is_horizontal ? byte_at(y, word, byte) : byte_at(y + word, x, byte);
}

TEST_F(Window, VectorsInEveryMode) {
  for (int number = 0; number < 12; ++number) {
    VpmSetup mode = {
        .is_horizontal = number % 2 == 0, .is_laned = number / 2 % 2 == 0, .size = number / 4};
    const int bytes = 1 << mode.size;
    for (int part = 0; part < 4 / bytes; ++part) {
      const auto [y, x] = mode.is_horizontal ? std::pair{37, 0} : std::pair{32, 5};
      mode.address = (y + x) * 4 / bytes + part;
      for (int i = 0; i < 16; ++i) vpm_.set(place_of(mode, y, x, part, i), bytes, noise(2)[i]);
      run(gather() + writes(mode) + "mov vpm, r4");

      for (int i = 0; i < 16; ++i) vpm_.words[i] = vpm_.get(place_of(mode, y, x, part, i), bytes);
      run("read unif" + reads(mode) + writes() + "mov vpm, vpm");
    }
  }
}

TEST_F(Window, VectorsAdvanceByTheStrideAndWrap) {
  for (int k = 0; k < 3; ++k) {
    for (int i = 0; i < 16; ++i)
      vpm_.words[(60 + 3 * k) % 64 * 16 + i] = noise(1)[(10 + 7 * k) * 16 + i];
  }
  run("read unif" + reads({.address = 10, .vectors = 3, .stride = 7}) +
      writes({.address = 60, .stride = 3}) + "mov vpm, vpm\nmov vpm, vpm\nmov vpm, vpm");
}

TEST_F(Window, LoadsRowsAndColumns) {
  for (const bool is_vertical : {false, true}) {
    for (int row = 0; row < 3; ++row) {
      for (int i = 0; i < 5; ++i) {
        const int y = 4 + 6 * row;
        vpm_.set(is_vertical ? byte_at(y + i, 9) : byte_at(y, 9 + i), 4,
                 memory_.words[32 * row + i]);
      }
    }
    run(load({.rows = 3,
              .length = 5,
              .y = 4,
              .x = 9,
              .pitch = 4,
              .vpm_pitch = 6,
              .is_vertical = is_vertical}));
  }
}

TEST_F(Window, LoadsAtAnyPitch) {
  for (int row = 0; row < 16; ++row)
    std::copy_n(&memory_.words[25 * row], 16, &vpm_.words[16 * (8 + row)]);
  run("ldi vr_setup, 0x90000064" + load({.rows = 16, .y = 8, .pitch = 0}));
}

TEST_F(Window, StoresRowsAndColumnsWithGaps) {
  for (const bool is_horizontal : {true, false}) {
    for (int row = 0; row < 4; ++row) {
      for (int i = 0; i < 3; ++i) {
        memory_.words[10 * row + i] =
            vpm_.get(is_horizontal ? byte_at(16 + row, 2 + i) : byte_at(16 + i, 2 + row), 4);
      }
    }
    run(store({.rows = 4, .length = 3, .y = 16, .x = 2, .is_horizontal = is_horizontal}, 28));
  }
}

TEST_F(Window, LongStoresGoOnInTheNextRowOrBandOfColumns) {
  std::copy_n(&vpm_.words[48], 128, memory_.words.begin());
  run(store({.length = 128, .y = 3}));
  for (int k = 0; k < 32; ++k) memory_.words[2 * k] = vpm_.get(byte_at(1 + k / 16 * 16, k % 16), 4);
  run(store({.rows = 32, .length = 1, .y = 1, .is_horizontal = false}, 4));
}

TEST_F(Window, NarrowTransfersStartAtAnyElement) {
  for (int width = 2; width < 8; ++width) {
    const int bytes = width < 4 ? 2 : 1;
    const int first = byte_at(7, 3, width < 4 ? 2 * (width - 2) : width - 4);
    for (offset_ = 0; offset_ < 4; offset_ += bytes) {
      for (int i = 0; i < 11 * bytes; ++i) vpm_.set(first + i, 1, memory_.get(offset_ + i, 1));
      run(load({.length = 11, .y = 7, .x = 3, .width = width}));
      for (int i = 0; i < 11 * bytes; ++i) memory_.set(offset_ + i, 1, vpm_.get(first + i, 1));
      run(store({.length = 11, .y = 7, .x = 3, .width = width}));
    }
  }
}

TEST(Tmu, GathersInOrderAndIgnoresTheLowBits) {
  Bench bench;
  const Words data = noise(3, 200);
  const Word in = bench.buffer(data);
  const Word out = bench.buffer(Words(48));
  bench.run(
      "mul24 r0, elem_num, 13\nadd r0, r0, unif\nmov t0s, r0\nadd t1s, r0, 4\nadd t0s, r0, 8" +
          writes() + "ldtmu1\nmov vpm, r4\nldtmu0\nmov vpm, r4\nldtmu0\nmov vpm, r4" +
          store({.rows = 3}),
      {in, out});
  const Words got = bench.contents(out);
  for (int i = 0; i < 16; ++i) {
    EXPECT_EQ((Words{got[16 + i], got[i], got[32 + i]}),
              Words(&data[13 * i / 4], &data[13 * i / 4 + 3]));
  }
}

TEST(Uniforms, AreTakenEvenIfUnusedAndCanRestartAnywhere) {
  Bench bench;
  const Word out = bench.buffer(Words(16));
  const Word other = bench.buffer({40, out});
  bench.run("read unif\nmov r0, unif\nmov unif_addr, unif\nnop\nnop\nadd r0, r0, unif" + save("r0"),
            {1, 2, other});
  EXPECT_THAT(bench.contents(out), Each(42));
}

TEST(Mutex, LetsTwelveQpusCountInOneWord) {
  Bench bench;
  const Word total = bench.buffer(Words(1));
  const std::string once = "read mutex" + load({.length = 1}) + reads() + writes() +
                           "add vpm, vpm, qpu_num" + store({.length = 1}) + "mov mutex, 0\n";
  const QpuStats stats = bench.run(once + once, Words(4, total), 12);
  EXPECT_EQ(bench.contents(total)[0], 2 * 66);
  EXPECT_EQ(stats.dma_loads, 24);
  EXPECT_EQ(stats.dma_stores, 24);
}

TEST(Mutex, ReachesEveryQpuWhileOthersSpinOnIt) {
  // Each waits until the word holds its number, counted from the last, and then raises it.
  Bench bench({.instruction_limit = 100'000});
  const Word turn = bench.buffer(Words(1));
  bench.run(
      format(R"(mov r1, unif
                      ldi r2, 11
                      sub r2, r2, qpu_num
                      ldi vw_setup, {}
                      ldi vr_setup, {}
                spin: read mutex
                      mov vr_addr, r1
                      read vr_wait {} {}
                      mov r5rep, vpm
                      sub.setf -, r5, r2; mov r0, r5
                      add.ifz r0, r0, 1
                      mov vpm, r0
                      brr.anynz @spin
                      mov vw_addr, r1
                      read vw_wait
                      mov mutex, 0)",
             StoreSetup{.length = 1}.word(), LoadSetup{.length = 1}.word(), reads(), writes()),
      {turn}, 12);
  EXPECT_EQ(bench.contents(turn)[0], 12);
}

}  // namespace
}  // namespace lanefuse::test
