// What the benchmark calls. Each does next to nothing, so that the call's own cost shows.

// It launches no kernel.
func.func @same(%x: tensor<?xf32>) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}

func.func @add(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %sum = arith.addf %x, %y : tensor<?xf32>
  return %sum : tensor<?xf32>
}

func.func @scale(%x: memref<?xf32>, %factor: f32)
    attributes {gpu.kernel, known_block_size = array<i32: 4, 1, 1>} {
  %i = gpu.thread_id x
  %old = memref.load %x[%i] : memref<?xf32>
  %new = arith.mulf %old, %factor : f32
  memref.store %new, %x[%i] : memref<?xf32>
  return
}
