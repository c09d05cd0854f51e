#include "qpulib/on_qpus.hpp"

namespace qpulib_test {
namespace {

using lanefuse::KernelFault;

class QpulibMemory : public OnQpus {
 protected:
  /// The emulator gives only the line that an undefined value comes from.
  static std::string origin(const char* words) {
    return GetParam() == "vc4-sim" ? "it comes from" : words;
  }
};

// The formatter cannot follow QPULib's macros.
// clang-format off

void from_lane_zero(Ptr<Int> in, Ptr<Int> out) {
  const Ptr<Int> scattered = in + (index() * index() + 2);
  *(out + index() * 7) = *scattered;
  gather(scattered);
  receive(out[16]);
}

void transpose_pairs(Ptr<Int> in, Ptr<Int> out) {
  setReadStride(1);
  out[0] = in[0];
  out[16] = in[1];
  setReadStride(0);
  setWriteStride(index() + 1);
  store(*in, out + 32);
  store(in[16], out + 33);
}

/// Each round reads what other lanes have just stored, and overwrites what they have just read.
void creep(Int rounds, Ptr<Int> from, Ptr<Int> to) {
  For(Int i = 0, i < rounds, i++)
    to[i + 1] = from[i] + 1;
  End
}

/// Asks for each vector a round before it is needed, and so once beyond the end.
void scale_ahead(Int n, Float factor, Ptr<Float> x) {
  const Int stride = numQPUs() * 16;
  Ptr<Float> at = x + me() * 16 + index();
  Float value;
  gather(at);
  For(Int done = me() * 16, done < n, done = done + stride)
    gather(at + stride);
    receive(value);
    store(value * factor, at);
    at = at + stride;
  End
  receive(value);
}

void queue_up(Int count, Ptr<Int> in, Ptr<Int> out) {
  For(Int i = 0, i < count, i++)
    gather(in + index() + i);
  End
  *in = 0;
  Int total = 0;
  For(Int i = 0, i < count, i++)
    Int next;
    receive(next);
    total = total * 2 + next;
  End
  *out = total;
}

void ping_pong(Int rounds, Ptr<Int> a, Ptr<Int> b) {
  For(Int i = 0, i < rounds, i++)
    *b = *a + 100;
    Ptr<Int> other = a;
    a = b;
    b = other;
  End
}

void interleave(Ptr<Int> evens, Ptr<Int> odds, Ptr<Int> out) {
  Ptr<Int> mine = evens;
  Where((index() & 1) == 1)
    mine = odds;
  End
  gather(mine + index());
  receive(*out);
}

void add_rows(Int count, Int length, Ptr<Ptr<Float>> rows, Ptr<Float> total) {
  For(Int column = 0, column < length, column = column + 16)
    Float sum = 0;
    For(Int r = 0, r < count, r++)
      sum = sum + rows[r][column];
    End
    total[column] = sum;
  End
}

void mark_rows(Ptr<Ptr<Int>> rows, Ptr<Int> firsts) {
  Ptr<Int> row;
  gather(rows + (index() & 1));
  receive(row);
  gather(row);
  receive(*firsts);
  *rows[1] = -1;
}

constexpr int line_of_read = __LINE__ + 2;
void keeps_the_excess(Ptr<Int> in, Ptr<Int> out) {
  gather(in + index() + 8);
  Int x;
  receive(x);
  out[0] = x + 1;
}

constexpr int line_of_table_read = __LINE__ + 2;
void follows_every_lane(Ptr<Ptr<Int>> rows, Ptr<Int> out) {
  Ptr<Int> row = rows[0];
  gather(row);
  Int first;
  receive(first);
  *out = first;
}

void discards_the_excess(Int n, Ptr<Int> in, Ptr<Int> out) {
  Int x = in[-4];
  Where(index() < 4 || index() >= n + 4)
    x = -1;
  End
  *out = x;
}

// clang-format on

std::string at_line(int line) { return "memory_test.cpp:" + std::to_string(line) + ":"; }

TEST_P(QpulibMemory, OnlyGatherUsesEveryLanesAddress) {
  SharedArray<int> in = counting(256, 0);
  SharedArray<int> out(32);
  on_device(from_lane_zero)(&in, &out);
  expect_each(out, [](int k) { return k < 16 ? k + 2 : (k - 16) * (k - 16) + 2; });
}

TEST_P(QpulibMemory, StridesLeaveGaps) {
  SharedArray<int> in = counting(32, 0);
  SharedArray<int> out(64);
  on_device(transpose_pairs)(&in, &out);
  expect_each(out, [](int k) { return k < 32 ? k % 16 * 2 + k / 16 : k % 2 * 16 + (k - 32) / 2; });
}

TEST_P(QpulibMemory, LanesSeeEachOthersStoresInOrder) {
  constexpr int rounds = 5;
  SharedArray<int> x = counting(16 + rounds, 0);
  on_device(creep)(rounds, &x, &x);
  expect_each(x, [](int k) { return k; });
  for (int k = 0; k < 16 + rounds; ++k) x[k] = k * k;
  on_device(creep)(rounds, &x, &x);
  expect_each(x, [](int k) { return k < rounds ? k : (k - rounds) * (k - rounds) + rounds; });
}

TEST_P(QpulibMemory, ReadingAheadPastTheEndIsHarmless) {
  for (const int qpus : {1, 4}) {
    SharedArray<float> x = counting(160, 1.F);
    const float* kept = &x[159];
    on_device(scale_ahead, qpus)(160, 3, &x);
    expect_each(x, [](int k) { return 3 * (k + 1); });
    EXPECT_EQ(*kept, 480);
  }
  SharedArray<int> in = counting(5, 10);
  SharedArray<int> out(16);
  on_device(discards_the_excess)(5, &in, &out);
  expect_each(out, [](int k) { return k >= 4 && k < 9 ? k + 6 : -1; });
}

TEST_P(QpulibMemory, GathersWaitInOrderWithWhatTheyRead) {
  const auto kernel = on_device(queue_up);
  for (const int count : {0, 3, 8}) {
    SharedArray<int> in = counting(32, 0);
    SharedArray<int> out(16);
    kernel(count, &in, &out);
    expect_each(out, [&](int k) { return (k + 1) * ((1 << count) - 1) - count; });
  }
}

TEST_P(QpulibMemory, APointerMayChangeItsArray) {
  SharedArray<int> a = counting(16, 0);
  SharedArray<int> b(16);
  on_device(ping_pong)(3, &a, &b);
  expect_each(a, [](int k) { return k + 200; });
  expect_each(b, [](int k) { return k + 300; });
  SharedArray<int> out(16);
  on_device(interleave)(&a, &b, &out);
  expect_each(out, [](int k) { return k + 200 + k % 2 * 100; });
}

TEST_P(QpulibMemory, ATableHoldsAnyNumberOfArrays) {
  const auto kernel = on_device(add_rows);
  for (const int count : {1, 3, 40}) {
    std::vector<SharedArray<float>> rows;
    SharedArray<float*> table(count);
    for (int r = 0; r < count; ++r) {
      rows.push_back(counting(32 + r, 0.F));
      table[r] = rows.back().getPointer() + r;
    }
    SharedArray<float> total(32);
    kernel(count, 32, &table, &total);
    expect_each(total, [&](int k) { return k * count + count * (count - 1) / 2; });
  }
}

TEST_P(QpulibMemory, ATablesPointersCanBeGatheredAndStoredThrough) {
  SharedArray<int> both = counting(32, 0);
  SharedArray<int*> table(2);
  table[0] = &both[3];
  table[1] = &both[16];
  SharedArray<int> firsts(16);
  on_device(mark_rows)(&table, &firsts);
  expect_each(firsts, [](int k) { return k % 2 == 0 ? 3 : 16; });
  expect_each(both, [](int k) { return k < 16 ? k : -1; });
}

TEST_P(QpulibMemory, AnUndefinedValueIsReportedWhereItIsStored) {
  SharedArray<int> in = counting(16, 0);
  SharedArray<int> out(16);
  const auto run = [&] { on_device(keeps_the_excess)(&in, &out); };
  if (reports_faults()) {
    return expect_error<KernelFault>(
        run, {at_line(line_of_read + 3), at_line(line_of_read), origin("outside its array")});
  }
  run();
  EXPECT_EQ(out[7], 16);
}

TEST_P(QpulibMemory, AGatherThroughLanesWithoutAPointerIsNamed) {
  SharedArray<int> row = counting(16, 7);
  SharedArray<int> out(16);
  // The other lanes are past the table's end, or null, or point at what has been freed.
  for (const int size : {1, 16, 17}) {
    SharedArray<int*> table(size);
    SharedArray<int> freed(1);
    for (int k = 0; k < size; ++k) table[k] = size == 17 ? freed.getPointer() : nullptr;
    table[0] = row.getPointer();
    freed.dealloc();
    const auto run = [&] { on_device(follows_every_lane)(&table, &out); };
    if (reports_faults()) {
      expect_error<KernelFault>(run, {at_line(line_of_table_read + 1), at_line(line_of_table_read),
                                      origin("no valid pointer")});
    } else {
      run();
      EXPECT_EQ(out[0], 7);
    }
  }
}

LANEFUSE_ON_EACH_DEVICE(QpulibMemory);

TEST(SharedArray, RefusesWhatItDoesNotHold) {
  SharedArray<int> array(4);
  EXPECT_EQ(array[3], 0);
  expect_error<lanefuse::IndexError>([&] { array[4] = 1; }, {"index 4", "4 elements"});
  expect_error<lanefuse::InvalidArgument>([&] { array.alloc(-1); }, {"size is -1"});
  array.dealloc();
  EXPECT_EQ(array.size, 0);
  expect_error<lanefuse::InvalidArgument>([&] { compile(from_lane_zero)(&array, &array); },
                                          {"argument 0", "alloc()"});
}

}  // namespace
}  // namespace qpulib_test
