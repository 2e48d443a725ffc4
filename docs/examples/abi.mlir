// Scales each row of a strided matrix, from `first_row` on. One threadgroup takes one row.
gpu.module @kernels {
  gpu.func @scale_rows(%in: memref<?x4xf32, strided<[?, 1], offset: ?>>, %factor: f16,
                       %out: memref<?x4xf32>, %first_row: i64) kernel
      attributes {known_block_size = array<i32: 4, 1, 1>} {
    %first = arith.index_cast %first_row : i64 to index
    %group = gpu.block_id x
    %row = arith.addi %first, %group : index
    %column = gpu.thread_id x
    %x = memref.load %in[%row, %column] : memref<?x4xf32, strided<[?, 1], offset: ?>>
    %scale = arith.extf %factor : f16 to f32
    %y = arith.mulf %x, %scale : f32
    memref.store %y, %out[%row, %column] : memref<?x4xf32>
    gpu.return
  }
}
