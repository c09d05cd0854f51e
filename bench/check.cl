// Sound kernels, on which the checkers are timed.

#define TILE 16

kernel void matmul(global float* c, global const float* a, global const float* b, int n) {
  local float left[TILE][TILE], right[TILE][TILE];
  int x = get_local_id(0), y = get_local_id(1);
  int column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    left[y][x] = a[row * n + start + x];
    right[y][x] = b[(start + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; ++k) sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}

kernel void reduction(global float* totals, global const float* x) {
  local float part[256];
  int k = get_local_id(0);
  part[k] = x[get_global_id(0)];
  for (int half_size = 128; half_size > 0; half_size /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (k < half_size) part[k] += part[k + half_size];
  }
  if (k == 0) totals[get_group_id(0)] = part[0];
}
