// What the files beside this one were compiled from. No test reads it.

gpu.module @kernels {
  gpu.func @halve(%a: memref<2xi32>) kernel attributes {known_block_size = array<i32: 2, 1, 1>} {
    %thread = gpu.thread_id x
    %one = arith.constant 1 : i32
    %x = memref.load %a[%thread] : memref<2xi32>
    %half = arith.shrui %x, %one : i32
    %twice = arith.addi %half, %half : i32
    %is_even = arith.cmpi eq, %x, %twice : i32
    cf.assert %is_even, "odd"
    memref.store %half, %a[%thread] : memref<2xi32>
    gpu.return
  }
}

// The squares of `ids`, from a table of weights.
func.func @squares(%ids: tensor<?x1xi32>) -> tensor<?xi32> {
  %table = arith.constant dense<[0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121, 144, 169, 196, 225, 256, 289]> : tensor<18xi32>
  %r = tensor.gather %table[%ids] gather_dims([0]) : (tensor<18xi32>, tensor<?x1xi32>) -> tensor<?xi32>
  return %r : tensor<?xi32>
}

func.func @same(%x: tensor<2xui8>) -> tensor<2xui8> {
  return %x : tensor<2xui8>
}
