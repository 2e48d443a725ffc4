// The second kernel has a value other than the default in every field of a pipeline.
gpu.module @kernels {
  gpu.func @first(%out: memref<3xi32>) kernel attributes {known_block_size = array<i32: 3, 1, 1>} {
    %i = gpu.thread_id x
    %one = arith.constant 1 : i32
    memref.store %one, %out[%i] : memref<3xi32>
    gpu.return
  }

  gpu.func @second.k(%in: memref<?xf32>, %wide: i64, %out: memref<8xf32>, %factor: f32) kernel
      attributes {known_block_size = array<i32: 8, 4, 2>} {
    %i = gpu.thread_id x
    %x = memref.load %in[%i] : memref<?xf32>
    %y = arith.mulf %x, %factor : f32
    memref.store %y, %out[%i] : memref<8xf32>
    gpu.return
  }
}
