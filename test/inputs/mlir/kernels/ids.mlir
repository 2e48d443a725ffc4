// Built-ins, read two calls deep, by the last thread of the last of 2x3x4 threadgroups of 5x4x2.

// DEFINE: %{run} = run-exactly %s --threadgroups 2,3,4 --input 19xindex=0 \
// DEFINE:   --expect 0=19xindex=4,3,1,1,2,3,5,4,2,2,3,4,9,11,7,7,1,32,2
// RUN: %{run}
// RUN: %{run} --gpu-family mac2

gpu.module @kernels {
  func.func @inner(%out: memref<19xindex>) {
    %0 = gpu.thread_id x
    %1 = gpu.thread_id y
    %2 = gpu.thread_id z
    %3 = gpu.block_id x
    %4 = gpu.block_id y
    %5 = gpu.block_id z
    %6 = gpu.block_dim x
    %7 = gpu.block_dim y
    %8 = gpu.block_dim z
    %9 = gpu.grid_dim x
    %10 = gpu.grid_dim y
    %11 = gpu.grid_dim z
    %12 = gpu.global_id x
    %13 = gpu.global_id y
    %14 = gpu.global_id z
    %15 = gpu.lane_id
    %16 = gpu.subgroup_id : index
    %17 = gpu.subgroup_size : index
    %18 = gpu.num_subgroups : index
    %all = vector.from_elements %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14,
                                %15, %16, %17, %18 : vector<19xindex>
    affine.vector_store %all, %out[0] : memref<19xindex>, vector<19xindex>
    return
  }

  func.func @outer(%out: memref<19xindex>) {
    %x = gpu.global_id x
    %y = gpu.global_id y
    %z = gpu.global_id z
    affine.if affine_set<()[x, y, z] : (x == 9, y == 11, z == 7)>()[%x, %y, %z] {
      func.call @inner(%out) : (memref<19xindex>) -> ()
    }
    return
  }

  gpu.func @ids(%out: memref<19xindex>) kernel attributes {known_block_size = array<i32: 5, 4, 2>} {
    func.call @outer(%out) : (memref<19xindex>) -> ()
    gpu.return
  }
}
