// The built-ins on vectors, memory and groups.

#include <cmath>
#include <numeric>

#include <gmock/gmock.h>
#include <lanefuse/system.hpp>

#include "clc/opencl.hpp"
#include "harness/oclgrind.hpp"

namespace lanefuse::test {
namespace {

using Builtins = WithOpenCl;
LANEFUSE_ON_EACH_DEVICE(Builtins);

TEST_P(Builtins, CommonFunctionsMixScalarsAndVectors) {
  EXPECT_EQ(put_by(R"(
    float2 x = (float2)(-1.5f, 3) * one, whole;
    put2(clamp(x, 0.0f, 2.0f)); put2(mix(x, (float2)4, 0.5f)); put2(step(1.0f, x)); put2(sign(x));
    put2(smoothstep(2.0f, 4.0f, x)); put2(ldexp(x, 2)); put2(fract(x, &whole)); put2(whole);
    put2(maxmag(x, (float2)(1, -4))); put2(ilogb(x)); put(fract(-0x1p-30f * one, (float*)&whole));
    put2(nextafter((float2)(0, one), (float2)-1)); put(nextafter((half)one, (half)2));
    put2(max((int2)(0, 5), one)); put(upsample((char)-one, (uchar)2)); put(abs((char)(-128 * one))))"),
            (Numbers{0,           2,         1.25,        3.5,         0,  1, -1,   1,  0, 0.5,
                     -6,          12,        0.5,         0,           -2, 3, -1.5, -4, 0, 1,
                     1 - 0x1p-24, -0x1p-149, 1 - 0x1p-24, 1 + 0x1p-10, 1,  5, -254, 128}));
}

TEST_P(Builtins, NanLosesToANumberOnEitherSide) {
  EXPECT_EQ(put_by("float x = one, n = as_float(0x7fc00000 * one);"
                   "put(fmax(x, n)); put(fmax(n, x)); put(fmin(x, -n)); put(fmin(-n, x))"),
            (Numbers{1, 1, 1, 1}));
}

TEST_P(Builtins, PownKeepsEveryBitOfItsExponent) {
  const double exact = -std::pow(1 - 0x1p-24, (1 << 30) + 63);
  EXPECT_NEAR(put_by("put(pown(0x1p-24f - one, (1 << 30) + 63))")[0] / exact, 1, 16 * 0x1p-24);
}

TEST_P(Builtins, GeometrySurvivesExtremeScales) {
  LANEFUSE_NEEDS_IEEE_FLOATS();
  const Numbers got = put_by(R"(
    float3 a = (float3)(2, 3, 6) * one, b = (float3)(1, 0, 0);
    put(dot(a, a)); put3(cross(a, b)); put(distance(a + b, b)); put(fast_length(a));
    put(length(a * 0x1p100f) / 0x1p100); put(length(a * 0x1p-140f) / 0x1p-140);
    put3(normalize(a * 0x1p-120f) * 7); put3(normalize(a * 0)); put2(normalize((float2)(-INFINITY, one))))");
  EXPECT_THAT(got, testing::Pointwise(testing::DoubleNear(2e-6),
                                      Numbers{49, 0, 6, -3, 7, 7, 7, 7, 2, 3, 6, 0, 0, 0, -1, 0}));
}

TEST_P(Builtins, RelationsGiveOneOrAllOnes) {
  LANEFUSE_NEEDS_IEEE_FLOATS();
  EXPECT_EQ(put_by(R"(
    float2 x = (float2)(NAN, -one); int2 mask = (int2)(one, -one);
    put(isnan(x.x)); put2(isnan(x)); put2(signbit((float2)(0, -0.0f))); put2(islessgreater(x, (float2)0));
    put(isnormal(0x1p-130f * one)); put(any(mask)); put(all(mask)); put(select(4, 5, one));
    put2(select((float2)4, (float2)5, mask)); put(bitselect(0xf0, 0x0f, 0x3c * one));
    put2(shuffle((int4)(10, 11, 12, 13), (uint2)(7, one)));
    put4(shuffle2((char2)(1, 2), (char2)(3, 4), (uchar4)(3, 4, 130, one))))"),
            (Numbers{1, -1, 0, 0, -1, 0, -1, 0, 1, 0, 5, 4, 5, 0xcc, 13, 11, 4, 1, 3, 2}));
}

TEST_P(Builtins, LoadsAndStoresVectorsAndHalves) {
  EXPECT_EQ(put_by(R"(
    short numbers[8] = {0, 1, 2, 3, 4, 5, 6, 7}; ushort room[8] = {0}; half* halves = (half*)room;
    put3(vload3(one, numbers + 1)); vstore3((short3)9, one, numbers); put4(vload4(0, numbers + 3));
    vstorea_half3_rtp((float3)(2049, -2049, 1e6f), one, halves); vstore_half_rtz(1e6, one, halves);
    put3(vloada_half3(one, halves)); put3(vload_half3(one, halves)); put(vload_half(one, halves)))"),
            (Numbers{4, 5, 6, 9, 9, 9, 6, 2050, -2048, INFINITY, 0, 2050, -2048, 65504}));
}

TEST_P(Builtins, AnswerForAnyDimension) {
  const char* source = R"(
    kernel void k(global uint* out, uint dimensions) {
      if (get_global_id(0) != 15 || get_global_id(1) != 22) return;
      for (uint d = 0; d < dimensions; ++d, out += 8) {
        vstore8((uint8)(get_global_id(d), get_local_id(d), get_group_id(d), get_global_size(d), get_local_size(d),
                        get_num_groups(d), get_global_offset(d), get_work_dim()), 0, out);
      }
    })";
  EXPECT_EQ(results<std::uint32_t>(source, 32,
                                   {.global = {6, 4}, .local = {3, 2}, .offset = {10, 20}}, 4),
            (std::vector<std::uint32_t>{15, 2, 1, 6, 3, 2, 10, 2, 22, 0, 1, 4, 2, 2, 20, 2,
                                        0,  0, 0, 1, 1, 1, 0,  2, 0,  0, 0, 1, 1, 1, 0,  2}));
}

TEST_P(Builtins, AtomicsCountEveryItem) {
  const char* source = R"(
    kernel void k(global int* out, local int* count) {
      int i = get_global_id(0);
      if (get_local_id(0) == 0) *count = 0;
      barrier(CLK_LOCAL_MEM_FENCE);
      atomic_inc(count); atomic_dec(out + 1); atomic_sub(out + 2, i); atomic_min(out + 3, -i);
      atomic_or(out + 4, 1 << i % 8);
      for (int seen = 0, was; (was = atomic_cmpxchg(out + 5, seen, seen + 2)) != seen;) seen = was;
      barrier(CLK_LOCAL_MEM_FENCE);
      if (get_local_id(0) == 0) atomic_add(out, *count);
    })";
  EXPECT_EQ(results<int>(source, 6, {.global = {60}, .local = {20}}, local_memory(4)),
            (std::vector{60, -60, -1770, -59, 255, 120}));
  if (traits(device()).atomic_bits < 64) return;
  const char* wide = "kernel void k(volatile global long* out) { atom_add(out, 1L << 32); }";
  EXPECT_EQ(results<std::int64_t>(wide, 1, {.global = {60}})[0], std::int64_t{60} << 32);
}

TEST_P(Builtins, LocksOfAnyAtomicMakeProgress) {
  if (is_oclgrind(device())) GTEST_SKIP() << "Oclgrind takes locks for races";
  for (const auto& [take, release] :
       {std::pair{"while (atomic_or(out + 1, 1))", "atomic_xchg(out + 1, 0)"},
        {"int mine = atomic_inc(out + 1), now = -1; while (now != mine) now = atomic_add(out + 2, "
         "0)",
         "atomic_inc(out + 2)"}}) {
    const std::string source = fmt::format(
        "kernel void k(volatile global int* out) {{ {}; mem_fence(CLK_GLOBAL_MEM_FENCE); ++*out;"
        "mem_fence(CLK_GLOBAL_MEM_FENCE); {}; }}",
        take, release);
    EXPECT_EQ(results<int>(source, 3, {.global = {24}, .local = {12}})[0], 24) << take;
  }
}

TEST_P(Builtins, UnusedLengthsAndOtherLanesAreNoFault) {
  const char* source = R"(
    kernel void k(global int4* out) {
      float2 unset;
      normalize(unset * length(unset));
      if (get_global_id(0) == 0) out->xz += (int2)(1, 3); else out->wy += (int2)(4, 2);
    })";
  EXPECT_EQ(results<int>(source, 4, {.global = {2}}), (std::vector{1, 2, 3, 4}));
}

TEST_P(Builtins, GroupsCopyTogetherEvenWhenPartial) {
  const char* source = R"(
    kernel void k(global int2* out, global const int2* in) {
      local int2 tile[25];
      const int group = get_group_id(0);
      prefetch(in, 50);
      event_t event = async_work_group_strided_copy(tile, in + group, 25, 2, 0);
      wait_group_events(1, &event);
      event = async_work_group_copy(out + 25 * group, tile, 25, 0);
      wait_group_events(1, &event);
    })";
  std::vector<int> in(100);
  std::iota(in.begin(), in.end(), 0);
  std::vector<int> expected(100);
  for (int k = 0; k < 100; ++k) expected[k] = k % 50 / 2 * 4 + k / 50 * 2 + k % 2;
  EXPECT_EQ(results<int>(source, 100, {.global = {7, 2}, .local = {4, 2}}, Buffer(device(), in)),
            expected);
}

}  // namespace
}  // namespace lanefuse::test
