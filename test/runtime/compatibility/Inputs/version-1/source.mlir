// What the files beside this one were compiled from. No test reads it.

gpu.module @kernels {
  // out[group] = scale * the sum of a row of `in`, by way of threadgroup memory.
  gpu.func @row_sums(%in: memref<?x4xf32, strided<[?, 1], offset: ?>>, %scale: f32, %out: memref<?xf32>)
      workgroup(%tile: memref<4xf32, #gpu.address_space<workgroup>>) kernel
      attributes {known_block_size = array<i32: 4, 1, 1>} {
    %row = gpu.block_id x
    %column = gpu.thread_id x
    %zero = arith.constant 0 : index
    %x = memref.load %in[%row, %column] : memref<?x4xf32, strided<[?, 1], offset: ?>>
    memref.store %x, %tile[%column] : memref<4xf32, #gpu.address_space<workgroup>>
    gpu.barrier
    %is_first = arith.cmpi eq, %column, %zero : index
    scf.if %is_first {
      %all = vector.load %tile[%zero] : memref<4xf32, #gpu.address_space<workgroup>>, vector<4xf32>
      %sum = vector.reduction <add>, %all : vector<4xf32> into f32
      %scaled = arith.mulf %sum, %scale : f32
      memref.store %scaled, %out[%row] : memref<?xf32>
    }
    gpu.return
  }
}

// Adds the weights 1 to 24 to each row `times` times, negates all if the first element is then
// negative, and also gives that element.
func.func @shift(%x: tensor<?x24xi32>, %times: index) -> (tensor<?x24xi32>, i32) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %none = arith.constant 0 : i32
  %is_natural = arith.cmpi sge, %times, %zero : index
  cf.assert %is_natural, "times is negative"
  %weights = arith.constant dense<[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20,
                                   21, 22, 23, 24]> : tensor<24xi32>
  %shifted = scf.for %turn = %zero to %times step %one iter_args(%now = %x) -> tensor<?x24xi32> {
    %rows = linalg.broadcast ins(%weights : tensor<24xi32>) outs(%now : tensor<?x24xi32>) dimensions = [0]
    %next = arith.addi %now, %rows : tensor<?x24xi32>
    scf.yield %next : tensor<?x24xi32>
  }
  %first = tensor.extract %shifted[%zero, %zero] : tensor<?x24xi32>
  %is_negative = arith.cmpi slt, %first, %none : i32
  %result = scf.if %is_negative -> tensor<?x24xi32> {
    %zeros = linalg.fill ins(%none : i32) outs(%shifted : tensor<?x24xi32>) -> tensor<?x24xi32>
    %negated = arith.subi %zeros, %shifted : tensor<?x24xi32>
    scf.yield %negated : tensor<?x24xi32>
  } else {
    scf.yield %shifted : tensor<?x24xi32>
  }
  return %result, %first : tensor<?x24xi32>, i32
}

// Copies 3, 4 to `pair`, puts `last` at the end of `ones` after filling it, and multiplies `x` by
// [[1, 2], [3, 4]] twice, by way of a temporary.
memref.global "private" constant @pair : memref<2xi32> = dense<[3, 4]>
memref.global "private" constant @ones : memref<3xi32> = dense<1>
func.func @host(%x: tensor<2x2xi32>, %pair: memref<2xi32>, %ones: memref<3xi32>, %last: i32) -> tensor<2x2xi32> {
  %two = arith.constant 2 : index
  %literal = memref.get_global @pair : memref<2xi32>
  memref.copy %literal, %pair : memref<2xi32> to memref<2xi32>
  %splat = memref.get_global @ones : memref<3xi32>
  memref.copy %splat, %ones : memref<3xi32> to memref<3xi32>
  memref.store %last, %ones[%two] : memref<3xi32>
  %zeros = arith.constant dense<0> : tensor<2x2xi32>
  %by = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %once = linalg.matmul ins(%x, %by : tensor<2x2xi32>, tensor<2x2xi32>) outs(%zeros : tensor<2x2xi32>) -> tensor<2x2xi32>
  %twice = linalg.matmul ins(%once, %by : tensor<2x2xi32>, tensor<2x2xi32>) outs(%zeros : tensor<2x2xi32>) -> tensor<2x2xi32>
  return %twice : tensor<2x2xi32>
}
