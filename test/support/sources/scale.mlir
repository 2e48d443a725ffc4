// One kernel, for tests that are about what surrounds it.
gpu.module @kernels {
  gpu.func @scale(%in: memref<64xf32>, %out: memref<64xf32>, %factor: f32) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %i = gpu.thread_id x
    %x = memref.load %in[%i] : memref<64xf32>
    %y = arith.mulf %x, %factor : f32
    memref.store %y, %out[%i] : memref<64xf32>
    gpu.return
  }
}
