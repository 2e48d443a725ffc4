#define GROUP(x, y, z) kernel __attribute__((reqd_work_group_size(x, y, z)))

kernel void add_arrays(global const float *a, global const float *b, global float *result) {
  size_t i = get_global_id(0);
  result[i] = a[i] + b[i];
}

void describe(global uint *out, uint axis) {
  out[0] = get_global_id(axis), out[1] = get_global_size(axis), out[2] = get_global_offset(axis);
  out[3] = get_local_id(axis), out[4] = get_local_size(axis);
  out[5] = get_group_id(axis), out[6] = get_num_groups(axis), out[7] = get_work_dim();
}

GROUP(4, 2, 1) void positions(global uint *out, uint axes) {
  for (uint axis = 0; axis < axes; axis++) describe(out + (get_global_linear_id() * axes + axis) * 8, axis);
}

int group_sum(local int *scratch, int value) {
  size_t own = get_local_id(0);
  scratch[own] = value;
  for (size_t step = get_local_size(0) / 2; step > 0; step >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own < step) scratch[own] += scratch[own + step];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return scratch[0];
}

GROUP(64, 1, 1) void reduce(global const int *in, local int *scratch, global int *out) {
  int sum = group_sum(scratch, in[get_global_id(0)]);
  if (get_local_id(0) == 63) out[get_group_id(0)] = sum;
}

GROUP(64, 1, 1) void scan(global int *data) {
  local int first[64], second[64];
  local int *from = first, *to = second;
  int own = get_local_id(0);
  from[own] = data[own];
  for (int step = 1; step < 64; step *= 2) {
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    to[own] = from[own] + (own >= step ? from[own - step] : 0);
    local int *other = from;
    from = to, to = other;
  }
  data[own] = from[own];
}

GROUP(64, 1, 1) void through_global(global int *data) {
  int own = get_local_id(0);
  data[own] = own;
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  barrier(CLK_GLOBAL_MEM_FENCE);
  data[64 + own] = data[63 - own];
}

GROUP(4, 2, 1) void copies(global const float3 *in, global float3 *out, global short *strided) {
  local float3 tile[11];
  local short column[10];
  prefetch(in, 11);
  event_t events[2];
  events[0] = async_work_group_copy(tile, in, 11, 0);
  events[1] = async_work_group_strided_copy(column, strided, 10, 3, 0);
  wait_group_events(2, events);
  tile[get_local_linear_id()] += column[9 - get_local_linear_id()];
  barrier(CLK_LOCAL_MEM_FENCE);
  event_t event = async_work_group_copy(out, tile, 11, 0);
  event = async_work_group_strided_copy(strided + 1, column, 10, 3, event);
  wait_group_events(1, &event);
}

void add_float(volatile global float *sum, float value) {
  union { uint bits; float real; } old, new;
  do {
    old.real = *sum;
    new.real = old.real + value;
  } while (atomic_cmpxchg((volatile global uint *)sum, old.bits, new.bits) != old.bits);
}

kernel void atomics(global int *s, global uint *u, global float *f, global int *tickets) {
  int i = get_global_id(0);
  tickets[atomic_inc(s)] = 1;
  atom_dec(s + 1), atomic_add(s + 2, i), atom_sub(s + 3, i);
  atomic_min(s + 4, i - 50), atomic_max(s + 5, i - 50);
  atom_min(u, i - 50), atom_max(u + 1, i - 50);
  atomic_and(u + 2, ~(1u << i % 16)), atomic_or(u + 3, 1u << i % 16), atomic_xor(u + 4, i + 1);
  if (atomic_cmpxchg(s + 6, 0, 5) == 0) atomic_inc(s + 7);
  add_float(f, i);
  add_float(f + 2, atomic_xchg(f + 1, 2.0f));
}

GROUP(32, 1, 1) void histogram(global const uchar *in, global uint *out) {
  local uint bins[8];
  size_t own = get_local_id(0);
  if (own < 8) bins[own] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(&bins[in[get_global_id(0)] >> 5]);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (own < 8) atomic_add(out + own, bins[own]);
}

#define RELAXED memory_order_relaxed, memory_scope_work_group
GROUP(32, 1, 1) void explicit_atomics(global atomic_uint *u, global atomic_flag *flag) {
  uint expected = atomic_load_explicit(u, RELAXED);
  while (!atomic_compare_exchange_weak_explicit(u, &expected, expected * 3, memory_order_relaxed, RELAXED)) {}
  atomic_fetch_max_explicit(u + 1, -get_local_id(0), RELAXED);
  atomic_fetch_sub_explicit(u + 2, 2, RELAXED);
  if (!atomic_flag_test_and_set_explicit(flag, RELAXED)) atomic_store_explicit(u + 3, 9, RELAXED);
}
