// For scripts/run-arm-tests. Each runs on 4,096 items in groups of 64, and has 4,096 words to read
// and as many to write.

kernel void noise(global const uint* in, global uint* out) {
  uint x = (get_global_id(0) + 1) * 0x9e3779b1u;
  out[get_global_id(0)] = (x ^ x >> 15) * 0x85ebca6bu;
}

kernel void integers(global const uint* in, global uint* out) {
  int i = get_global_id(0);
  int x = in[i];
  int divisor = (int)in[4095 - i] % 1000 | 1;
  out[i] = (uint)(x / divisor) + (uint)((long)x * divisor >> 20) + popcount(in[i]);
}

kernel void bytes(global const uint* in, global uint* out) {
  global const uchar* from = (global const uchar*)in;
  size_t i = get_global_id(0);
  if (i % 3 != 0) ((global uchar*)out)[3 * i + 1] = add_sat(from[i], from[2 * i + 5]);
}

kernel void groups(global const uint* in, global uint* out) {
  local uint sums[64];
  uint own = get_local_id(0);
  sums[own] = in[get_global_id(0)];
  for (uint apart = 32; apart > 0; apart /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own < apart) sums[own] += sums[own + apart];
  }
  if (own == 0) out[100 + get_group_id(0)] = sums[0];
  atomic_inc(&out[in[get_global_id(0)] % 100]);
}

kernel void floats(global const uint* in, global uint* out) {
  float x = (int)in[get_global_id(0)] * 1e-8f;
  out[get_global_id(0)] = as_uint(sin(x) * exp(x / 7) + sqrt(fabs(x)) + native_log2(x * x + 1));
}

kernel void overrun(global const uint* in, global uint* out) {
  out[get_global_id(0) + 1] = in[get_global_id(0)];
}
