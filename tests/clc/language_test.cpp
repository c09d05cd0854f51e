#include <cstdint>

#include <gmock/gmock.h>

#include "clc/opencl.hpp"

namespace lanefuse::test {
namespace {

using Language = WithOpenCl;
LANEFUSE_ON_EACH_DEVICE(Language);

// Code that is both C++ and OpenCL C has the host's compiler for its oracle. It defines f(int).
#define AS_THE_HOST_COMPILES(Name, ...)                                                    \
  namespace Name {                                                                         \
  __VA_ARGS__                                                                              \
  }                                                                                        \
  TEST_P(Language, Name) {                                                                 \
    std::vector<int> expected(45);                                                         \
    for (int x = 0; x < 45; ++x) expected[x] = Name::f(x);                                 \
    const char* source = #__VA_ARGS__                                                      \
        "kernel void k(global int* out) { out[get_global_id(0)] = f(get_global_id(0)); }"; \
    EXPECT_EQ(results<int>(source, 45, {.global = {45}}), expected);                       \
  }

// clang-format off
// NOLINTBEGIN: the odd corners of C are the point.
AS_THE_HOST_COMPILES(PromotesAndWraps,
  int f(int x) {
    signed char c = x * 9; unsigned char u = 250; short s = -x; bool b = x & 4; unsigned w = 3;
    u += x; c >>= 1; s *= 1000; c++; --u; b += 2; w -= x;
    long wide = w; float half_of = x; half_of /= 2; s += half_of * 3;
    return (c + u + s + b + (int)(wide >> 20) + (w > 5u) + -x / 4 + -x % 4 + ~u + !x) ^ (x << 3);
  })

AS_THE_HOST_COMPILES(ShortCircuits,
  static int note(int* log, int value) { *log = *log * 3 + 1 + (value != 0); return value; }
  int f(int x) {
    int log = 0;
    int a = note(&log, x & 1) && note(&log, x & 2);
    int b = note(&log, x & 4) || !note(&log, x & 8);
    int c = x > 20 ? note(&log, 0) : (note(&log, 1), 7);
    x % 3 ? (void)note(&log, 1) : (void)0;
    return log * 100 + a + 2 * b + 4 * c;
  })

AS_THE_HOST_COMPILES(CopiesStructs,
  typedef struct { char tag; int values[20]; struct { short a; float b; } inner[2]; } Big;
  inline Big changed(Big big, int x) { big.values[x % 20] += x; big.inner[x & 1].a = 5; return big; }
  static int total(const Big* big) {
    int sum = big->tag + big->inner[0].a * 7 + (int)big->inner[1].b;
    for (int k = 0; k < 20; ++k) sum += big->values[k] * (k + 1);
    return sum;
  }
  int f(int x) {
    Big one = {3, {1, 2, x}, {{1, 2.5f}, {2, 9.5f}}};
    Big two = changed(one, x), three;
    three = x & 2 ? one : changed(two, 3);
    return total(&one) + 3 * total(&two) + 5 * total(&three) + changed(one, 1).values[1] + sizeof(Big);
  })

AS_THE_HOST_COMPILES(WalksPointers,
  enum Step { Short = 1, Long = Short + 2 };
  struct __attribute__((packed)) Packed { char first; int second; };
  int f(int x) {
    int grid[3][4] = {{1, 2}, {x, 4, 5}}, *rows[2] = {grid[0], grid[1]}, **row = &rows[x & 1];
    int *p = *row + Long, *q = &grid[1][0];
    *p-- = 9; p -= Short; *++p += 2; 1[q] += 100;
    struct Packed packed[2] = {{1, 2}, {3, x}};
    const char text[8] = "ab\n";
    const unsigned char* bytes = (const unsigned char*)q;
    return (int)(p - *row) + 10 * (p == q + 2) + grid[0][2] + grid[0][3] * 3 + grid[1][2] * 5 + grid[2][x % 4] +
           bytes[4] + packed[x & 1].second + text[x % 8] + (p ? 1000 : 0);
  })

AS_THE_HOST_COMPILES(Switches,
  int f(int x) {
    int r = 0;
    for (int k = 0; k < 3; ++k) {
      switch ((x + k) % 9) {
        case 0: case 1: r += 1; __attribute__((fallthrough));
        default: r *= 2; break;
        case 2: continue;
        case 3: if (x > 30) return r; break;
        case 4: if (x > 20) { __attribute__((fallthrough)); case 5: r += 11; } else { r += 13; } break;
        case 6: switch (x & 1) case 1: r -= 3; r ^= 5;
      }
      r += 100;
    }
    return r;
  })

AS_THE_HOST_COMPILES(LoopsByGoto,
  int f(int x) {
    int r = 0, k = 0;
    if (x % 7 == 0) goto late;
    goto test;
    while (1) { r += k++; test: if (k > x % 5) break; }
  again:
    r = r * 2 + 1;
    do { if (r % 3 == 0) continue; if (r > 40) goto done; } while (++r < x);
    if (r < 20) goto again;
  done:
    return r;
  late:
    r = -x;
    goto done;
  })
// NOLINTEND
// clang-format on

TEST_P(Language, SwizzlesReadAndWrite) {
  EXPECT_EQ(put_by(R"(
    int4 v = (int4)(1, (int2)(2, 3), 4) * one;
    v.wx = v.xy; v.lo.y += 10; v.odd++; v[one + 1] = 7;
    put4(v);
    int8 wide = (int8)(v.wzyx, v.even, (int2)5);
    put4(wide.hi); put2(wide.s70); put((v + v).z); put(v[one]);
    int3 three[2] = {{1, 2, 0}, (int3)(one)}; int3* p = three + one;
    p->zx = (int2)(8, 9); three[0].hi.x = 6;
    put3(three[0]); put3(*p); put(sizeof(three)); put(vec_step(int3)))"),
            (Numbers{2, 13, 7, 2, 2, 7, 5, 5, 5, 2, 14, 13, 1, 2, 6, 9, 1, 8, 32, 4}));
}

TEST_P(Language, VectorsCompareAndSelectLaneByLane) {
  EXPECT_EQ(put_by(R"(
    float2 f = (float2)(0, 2) * one; char2 c = (char2)(100, -100); long2 mask = (long2)(1, -2);
    put2(f > 1); put2(!f); put2(c && (char2)(0, 1)); put2(f || 0); put2(c + c); put2(c >> 9);
    put2(mask ? (long2)(1, 2) : 3L); put2((int2)true); put(1 << (32 + one)))"),
            (Numbers{0, -1, -1, 0, 0, -1, 0, -1, -56, 56, 50, -50, 3, 2, -1, -1, 2}));
}

TEST_P(Language, ReinterpretsBytes) {
  EXPECT_EQ(put_by(R"(
    union { float f; uint u; uchar4 bytes; ushort halves[2]; } pun = {.f = one};
    put(pun.u); put4(pun.bytes); pun.bytes.w = 0x40; put(pun.f); put(pun.halves[one]);
    put2(as_ushort2(0x10002 * one)); put3(as_char3(0x04030201 * one));
    put(as_int4((float3)(one)).z); put(as_long((uint2)(0, 2 * one)) >> 32))"),
            (Numbers{0x3f800000, 0, 0, 0x80, 0x3f, 4, 0x4080, 2, 1, 1, 2, 3, 0x3f800000, 2}));
}

TEST_P(Language, InitialisesByDesignatorsAndLiterals) {
  EXPECT_EQ(put_by(R"(
    struct Line { struct Point { int x, y; } from, to; };
    struct Point start = {one, 2};
    struct Line line = {.from = start, .from.y = 5, .to.y = 6};
    int sparse[100] = {[3] = 4, [98] = 8, 9};
    sparse[one] = 1;
    put(line.from.x); put(line.from.y); put(line.to.x); put(line.to.y);
    put(sparse[3 * one]); put(sparse[50 * one]); put(sparse[99 * one]);
    put((int[]){4, 5}[one]); put(*&(int){3}); put(({ int twice = 2 * one; twice + 1; })))"),
            (Numbers{1, 5, 0, 6, 4, 0, 9, 5, 3, 3}));
}

TEST_P(Language, ConstantDataMayHoldPointers) {
  EXPECT_EQ(put_by(R"(
    constant half weights[] = {0.5, 1.5};
    put(primes[one + 2]); put(*third); put(names[one][2]); put(names[2 * one] == 0);
    struct Node copy = ring[one];
    put(copy.next->next->value); put3(corner); put(weights[one]))",
                   R"(
    constant int primes[] = {2, 3, 5, 7};
    constant int* constant third = &primes[2];
    constant char* constant names[3] = {"one", "two"};
    constant float3 corner = (float3)((float2)(1, 2), 3);
    struct Node { char value; constant struct Node* next; };
    constant struct Node ring[2] = {{10, ring + 1}, {20, ring}};)"),
            (Numbers{7, 5, 'o', 1, 20, 1, 2, 3, 1.5}));
}

TEST_P(Language, LongLongHas64Bits) {
  EXPECT_EQ(put_by("unsigned long long x = ~0ULL >> one; put(x + x + 3); put(sizeof x)"),
            (Numbers{1, 8}));
}

TEST_P(Language, ContractsUnlessToldNotTo) {
  const std::string body = "float a = one + 0x1p-12f; put(a * a - (1 + 0x1p-11f))";
  EXPECT_EQ(put_by(body, "#pragma OPENCL FP_CONTRACT OFF"), Numbers{0});
  EXPECT_THAT(put_by(body)[0], testing::AnyOf(0, 0x1p-24));
  EXPECT_THAT(
      Program::from_opencl("kernel void k(global float* a) { *a += a[1] * a[2]; }").ir_text(),
      testing::HasSubstr(" mad "));
}

TEST_P(Language, TakesStructsByValueAndByPointer) {
  struct Shape {
    char rank;
    std::int64_t strides[3];
    float scale;
  };
  const char* source = R"(
    typedef struct { char rank; long strides[3]; float scale; } Shape;
    static long last(Shape shape) { return shape.strides[shape.rank - 1]; }
    kernel void k(global long* out, Shape read, Shape written, global Shape* kept) {
      int i = get_global_id(0);
      written.strides[i] += i;
      kept[i] = written;
      out[i] = last(read) * read.scale + kept[i].strides[0] + kept[i].strides[1];
    })";
  const Shape shape = {2, {10, 20, 30}, 0.5F};
  const Buffer<std::int64_t> kept(device(), 3 * sizeof shape / 8);
  EXPECT_EQ(results<std::int64_t>(source, 3, {.global = {3}}, shape, shape, kept),
            (std::vector<std::int64_t>{40, 41, 40}));
}

TEST_P(Language, WritesThroughAConstThatIsCastAway) {
  const char* source = "kernel void k(global const int* out) { *(global int*)out = 4; }";
  EXPECT_EQ(results<int>(source, 1, {.global = {1}}), std::vector{4});
}

TEST_P(Language, LongSwitchesAndChainsDoNotNest) {
  std::string cases;
  std::string chain;
  for (int k = 0; k < 210; ++k) {
    cases += fmt::format("case {}: r = {}; break;\n", k, 3 * k);
    chain += fmt::format("if (x == {}) r += {}; else\n", k, k);
  }
  EXPECT_EQ(put_by(fmt::format("int x = 205 * one, r = 0; switch (x) {{ {} }} {} r = 0; put(r)",
                               cases, chain)),
            Numbers{4 * 205});
}

TEST_P(Language, PrintsAsCDoes) {
  testing::internal::CaptureStdout();
  const Numbers returned = put_by(R"(
    put(printf("%d|%5u|%-4x|%#o|%+ld|%hhd|%c|%%|{}\n", -one, 7u, 255, 8, 1L << 40, 255 * one, 'a'));
    printf("%.2f %8.1e %g %s|%-4s|%.2s|%s\n", 0.5f * one, 1250.0f, 1e-7f, "{%d}", "ab", "xyz", one ? "yes" : "no");
    printf("%v4hhx %2.1v2hlf\n", (uchar4)(250, 251, 252, one), (float2)(1, 2)))");
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "-1|    7|ff  |010|+1099511627776|-1|a|%|{}\n"
            "0.50  1.2e+03 1e-07 {%d}|ab  |xy|yes\n"
            "fa,fb,fc,1 1.0,2.0\n");
  EXPECT_EQ(returned, Numbers{0});
}

}  // namespace
}  // namespace lanefuse::test
