kernel void reduction(int n, global const float* x, local float* partial, global float* sums) {
  int i = get_global_id(0);
  int id = get_local_id(0);
  partial[id] = i < n ? x[i] : 0.0f;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int distance = get_local_size(0) / 2; distance > 0; distance >>= 1) {
    if (id < distance) partial[id] += partial[id + distance];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (id == 0) sums[get_group_id(0)] = partial[0];
}
