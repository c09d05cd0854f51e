#define BINS 256

kernel void histogram(int n, global const uchar* values, global int* counts) {
  local int own[BINS];
  for (int bin = get_local_id(0); bin < BINS; bin += get_local_size(0)) own[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) atomic_inc(&own[values[i]]);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int bin = get_local_id(0); bin < BINS; bin += get_local_size(0)) {
    atomic_add(&counts[bin], own[bin]);
  }
}
