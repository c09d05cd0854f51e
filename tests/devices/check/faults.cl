// Each kernel has one fault when FAULTY is 1, and none when it is 0. All take two buffers of 16
// ints, `out` zeroed and `in` counting from 0, and run 16 items in groups of 8. The comments
// "error" and "note" mark the lines that a report must name, and what it must say there.

#define KERNEL(name) kernel void name(global int* out, global const int* in)

KERNEL(global_write_past_end) {
  int i = get_global_id(0);
  out[i + FAULTY] = 1;  // error: out-of-bounds write of 4 bytes at offset 64 of buffer 'out'
}

KERNEL(global_read_before_start) {
  int i = get_global_id(0);
  if (FAULTY || i > 0)
    out[i] = in[i - 1];  // error: out-of-bounds read of 4 bytes at offset -4 of buffer 'in'
}

KERNEL(vector_read_past_end) {
  int4 four = vload4(0, in + 12 + FAULTY);  // error: out-of-bounds read of 16 bytes at offset 52
  out[get_global_id(0)] = four.x + four.w;
}

KERNEL(local_write_past_end) {
  local int tile[8 - FAULTY];  // note: declared here
  int k = get_local_id(0);
  tile[k] = k;  // error: out-of-bounds write of 4 bytes at offset 28 of local array 'tile'
  out[get_global_id(0)] = tile[k];
}

KERNEL(private_read_past_end) {
  int i = get_global_id(0);
  int own[4] = {i, 2, 3, 4};  // note: declared here
  out[i] = own[i % (4 + FAULTY)];  // error: out-of-bounds read of 4 bytes at offset 16
}

KERNEL(row_overrun) {
  local int tile[8][2];
  int k = get_local_id(0);
  tile[k][1 + FAULTY] = k;  // error: out-of-bounds index 2 in an array of 2, at offset 8 of local array
  out[get_global_id(0)] = tile[k][1];
}

KERNEL(member_overrun) {
  struct { int values[4], count; } list = {{1, 2, 3, 4}, 4};
  int* end = &list.values[in[4]];
  out[get_global_id(0)] = end[-1] + list.values[in[3 + FAULTY]];  // error: index 4 in an array of 4
}

constant int primes[4] = {2, 3, 5, 7};  // note: declared here

KERNEL(constant_read_past_end) {
  int i = get_global_id(0);
  out[i] = primes[i % (4 + FAULTY)];  // error: out-of-bounds read of 4 bytes at offset 16
}

KERNEL(null_pointer) {
  int i = get_global_id(0);
  global int* p = i < 16 - FAULTY ? out + i : 0;
  *p = 1;  // error: write of 4 bytes at address 0x0
}

KERNEL(misaligned_read) {
  global const int* p = (global const int*)((global const char*)in + 4 - FAULTY);
  out[get_global_id(0)] = *p;  // error: misaligned read of 4 bytes at offset 3 of buffer 'in'
}

KERNEL(unset_branch) {
  int i = get_global_id(0);
  int x;  // note: it comes from 'x'
  if (i < 16 - FAULTY) x = i;
  if (x > 3)  // error: an uninitialised value decides a branch
    out[i] = 1;
}

KERNEL(unset_address) {
  int i = get_global_id(0);
  int order[2];
  order[0] = i;
  int k = order[FAULTY];  // note: read of private array 'order'
  out[i] = in[k & 15];  // error: an uninitialised value decides the address
}

KERNEL(unset_local_stored) {
  local int tile[8];
  int k = get_local_id(0);
  if (k < 8 - FAULTY) tile[k] = k;
  barrier(CLK_LOCAL_MEM_FENCE);
  int x = tile[7 - k];  // note: read of local array 'tile'
  out[get_global_id(0)] = x;  // error: an uninitialised value is written at offset 0
}

KERNEL(unset_lane_stored) {
  int i = get_global_id(0);
  int2 pair;  // note: it comes from 'pair'
  pair.x = i;
  out[i] = FAULTY ? pair.y : pair.x;  // error: an uninitialised value is written
}

typedef struct {
  char tag;
  int value;
} Record;

KERNEL(unset_member_copied) {
  int i = get_global_id(0);
  Record first;
  first.tag = 1;
  if (!FAULTY) first.value = i;
  Record second = first;
  int x = second.value;  // note: read of private
  out[i] = x;  // error: an uninitialised value is written
}

KERNEL(race_without_barrier) {
  local int tile[8];
  int k = get_local_id(0);
  tile[k] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  tile[k] = k + 1;  // error: data race: write of 4 bytes at offset 16 of local array 'tile'
  if (!FAULTY) barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = tile[7 - k];  // note: this read by work-item 3, of the same group
}

KERNEL(race_across_wrong_fence) {
  int i = get_global_id(0);
  int mirrored = out[i ^ 7];  // note: this read by work-item 7
  barrier(FAULTY ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);  // note: lacks CLK_GLOBAL_MEM_FENCE
  out[i] = mirrored + 1;  // error: data race: write
}

KERNEL(race_between_groups) {
  int i = get_global_id(0);
  out[i] = i;  // note: this write by work-item 0, of another group
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (i == 8)
    out[i] = out[FAULTY ? 0 : 8] + 1;  // error: data race: read of 4 bytes at offset 0
}

KERNEL(race_of_different_values) {
  int value = FAULTY ? get_global_id(0) : 1;
  out[3] = value;  // error: data race: write  // note: this write by work-item 0
}

KERNEL(race_of_atomic_and_plain) {
  int i = get_global_id(0);
  atomic_inc(out);  // note: this atomic update
  if (i == 15)
    out[1] = FAULTY ? out[0] : atomic_or(out, 0);  // error: data race: read
}

KERNEL(lock_without_fences) {
  for (bool done = false; !done;) {
    if (atomic_cmpxchg(out, 0, 1) != 0) continue;
    if (!FAULTY) mem_fence(CLK_GLOBAL_MEM_FENCE);
    out[1] += 1;  // error: data race: read  // note: this write
    if (!FAULTY) mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(out, 0);
    done = true;
  }
}

KERNEL(last_group_without_fences) {
  if (get_local_id(0) != 0) return;
  out[1 + get_group_id(0)] = 5;  // note: this write by work-item 0, of another group
  if (!FAULTY) write_mem_fence(CLK_GLOBAL_MEM_FENCE);
  if (atomic_inc(out) != 1) return;
  if (!FAULTY) read_mem_fence(CLK_GLOBAL_MEM_FENCE);
  out[3] = out[1] + out[2];  // error: data race: read
}

KERNEL(barrier_under_condition) {
  if ((FAULTY ? get_local_id(0) : get_group_id(0)) < 1)
    barrier(CLK_LOCAL_MEM_FENCE);  // error: divergent barrier: work-item 1 reaches the end
  out[get_global_id(0)] = 1;
}

KERNEL(barrier_after_return) {
  if (get_global_id(0) >= 8 + 4 * FAULTY)
    return;  // note: work-item 12 returns here
  barrier(CLK_LOCAL_MEM_FENCE);  // error: divergent barrier: work-item 12 returns
  out[get_global_id(0)] = 1;
}

KERNEL(barriers_in_two_branches) {
  if ((FAULTY ? get_local_id(0) : get_group_id(0)) < 1) {
    barrier(CLK_LOCAL_MEM_FENCE);  // error: divergent barrier: work-item 1 waits elsewhere
  } else {
    barrier(CLK_LOCAL_MEM_FENCE);  // note: work-item 1 waits at this barrier
  }
}

KERNEL(barrier_in_different_rounds) {
  for (int round = 0; round < 2; ++round) {  // note: rounds 1 and 2 of this loop
    if (round == (FAULTY ? get_local_id(0) % 2 : 1))
      barrier(CLK_LOCAL_MEM_FENCE);  // error: reaches it in another round
  }
}

KERNEL(pointer_out_of_scope) {
  int i = get_global_id(0);
  int outer = i;
  int* p = &outer;
  {
    int inner = i;  // note: declared here
    if (FAULTY) p = &inner;
  }
  out[i] = *p;  // error: dangling pointer: read of 4 bytes at offset 0 of private
}

KERNEL(endless_loop) {
  uint n = get_global_id(0) * 2;
  while (n != 64 + FAULTY)  // error: step limit
    n += 2;
  out[get_global_id(0)] = n;
}
