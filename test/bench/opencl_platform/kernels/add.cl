// So small that its time is that of the launch.
kernel void add(global int *sums, global const int *steps, int factor) {
  sums[get_global_id(0)] += factor * steps[get_global_id(0)];
}
