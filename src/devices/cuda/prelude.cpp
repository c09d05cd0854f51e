#include "devices/cuda/prelude.hpp"

#include <array>

namespace lanefuse::cuda {

namespace {

/// `Launch` matches LaunchBlock in signature.hpp.
constexpr std::string_view types = R"(typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef u16 f16;
typedef float f32;
typedef double f64;

struct Launch {
  i64 global[3], offset[3];
  u32 first_group[3], last_group[3], last_group_size[3], dimensions;
};
)";

struct Helper {
  std::string_view name;
  std::string_view definition;
};

constexpr std::array helpers = {
    Helper{"Block<", R"(
template <class T, int count, int align>
struct alignas(align) Block { T at[count]; };
)"},
    Helper{"widen(", R"(
__device__ inline f32 widen(f16 x) {
  f32 y;
  asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x));
  return y;
}
)"},
    Helper{"to_half(", R"(
__device__ inline f16 to_half(f32 x) {
  f16 y;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x));
  return y;
}
__device__ inline f16 to_half(f64 x) {
  f16 y;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(y) : "d"(x));
  return y;
}
)"},
    Helper{"fma_half(", R"(
__device__ inline f16 fma_half(f16 a, f16 b, f16 c) {
  f16 y;
  asm("fma.rn.f16 %0, %1, %2, %3;" : "=h"(y) : "h"(a), "h"(b), "h"(c));
  return y;
}
)"},
    Helper{"nan_min(", R"(
__device__ inline f32 nan_min(f32 a, f32 b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
)"},
    Helper{"nan_max(", R"(
__device__ inline f32 nan_max(f32 a, f32 b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
)"},
    Helper{"careful_hypot(", R"(
// CUDA's own rounds the largest double up to infinity, however small the other side.
__device__ inline f64 careful_hypot(f64 a, f64 b) {
  if (fabs(a) * 0x1p-27 > fabs(b)) return fabs(a);
  if (fabs(b) * 0x1p-27 > fabs(a)) return fabs(b);
  return hypot(a, b);
}
)"},
    Helper{"atomic_update(", R"(
template <class Bits, class Change>
__device__ inline Bits atomic_update(Bits* place, Change change) {
  Bits old = *(volatile Bits*)place;
  for (;;) {
    const Bits seen = atomicCAS(place, old, change(old));
    if (seen == old) return old;
    old = seen;
  }
}
)"},
    Helper{"load_pair<", R"cuda(
#define LOAD_PAIR(where, address)                                                     \
  asm volatile("{ .reg .b128 v; ld.relaxed." where ".b128 v, [%2]; mov.b128 {%0, %1}, v; }" \
               : "=l"(seen.x), "=l"(seen.y) : "l"(address) : "memory")
template <bool is_local>
__device__ inline ulonglong2 load_pair(const void* place) {
  ulonglong2 seen;
  if (is_local) LOAD_PAIR("cta.shared", __cvta_generic_to_shared(place));
  else LOAD_PAIR("gpu.global", __cvta_generic_to_global(place));
  return seen;
}
)cuda"},
    Helper{"cas_pair<", R"cuda(
#define CAS_PAIR(where, address)                                                       \
  asm volatile("{ .reg .b128 v, e, d; mov.b128 e, {%3, %4}; mov.b128 d, {%5, %6}; "    \
               "atom.relaxed." where ".cas.b128 v, [%2], e, d; mov.b128 {%0, %1}, v; }" \
               : "=l"(seen.x), "=l"(seen.y)                                            \
               : "l"(address), "l"(expected0), "l"(expected1), "l"(desired0), "l"(desired1) \
               : "memory")
template <bool is_local>
__device__ inline ulonglong2 cas_pair(const void* place, u64 expected0, u64 expected1,
                                      u64 desired0, u64 desired1) {
  ulonglong2 seen;
  if (is_local) CAS_PAIR("cta.shared", __cvta_generic_to_shared(place));
  else CAS_PAIR("gpu.global", __cvta_generic_to_global(place));
  return seen;
}
)cuda"},
    Helper{"private_update(", R"(
template <class Bits, class Change>
__device__ inline Bits private_update(Bits* place, Change change) {
  const Bits old = *place;
  *place = change(old);
  return old;
}
)"},
    Helper{"reduce_whole<", R"(
template <int width, class Word, class T, class Join>
__device__ inline T reduce_whole(u32 mask, T value, Join join) {
#pragma unroll
  for (int half = width / 2; half > 0; half /= 2) {
    value = join(value, (T)__shfl_xor_sync(mask, (Word)value, half));
  }
  return value;
}
)"},
    Helper{"reduce_ragged<", R"(
// After the step for `half`, live lanes that are equal modulo `half` hold the same partial result,
// so any of them can stand in for a missing partner.
template <int width, class Word, class T, class Join>
__device__ inline T reduce_ragged(u32 mask, u32 lane, T value, Join join) {
  const u32 live = __ballot_sync(mask, true) & mask;
#pragma unroll
  for (int half = width / 2; half > 0; half /= 2) {
    const u32 spaced = 0xffffffffu / (u32)((1ull << 2 * half) - 1);
    const u32 partners = live & spaced << ((lane ^ half) & (2 * half - 1));
    const T other = (T)__shfl_sync(live, (Word)value, partners != 0 ? __ffs(partners) - 1 : lane);
    if (partners != 0) value = join(value, other);
  }
  return value;
}
)"},
};

}  // namespace

std::string prelude_for(std::string_view source) {
  std::string prelude(types);
  for (const Helper& helper : helpers) {
    if (source.find(helper.name) != std::string_view::npos) prelude += helper.definition;
  }
  return prelude;
}

}  // namespace lanefuse::cuda
