// The last threadgroup to finish reads what the others wrote, which needs coherent memory.

// RUN: run-everywhere %s --global-size 256 --input 256xi32=0 --input 1xi32=0 --input 1xi32=0 \
// RUN:   --expect 2=1xi32=32640
__attribute__((reqd_work_group_size(1, 1, 1)))
kernel void last_sums(global int *parts, volatile global uint *count, global int *total) {
  parts[get_group_id(0)] = get_group_id(0);
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  if (atomic_inc(count) == get_num_groups(0) - 1) {
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    int sum = 0;
    for (uint i = 0; i < get_num_groups(0); i++) sum += parts[i];
    *total = sum;
  }
}
