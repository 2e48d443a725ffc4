// Weights of both kinds, dynamic sizes, a helper, a branch, and a launch beside tensors.

func.func private @layer(%x: tensor<?x4xf32>, %w: tensor<4x5xf32>) -> tensor<?x5xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x4xf32>
  %empty = tensor.empty(%rows) : tensor<?x5xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x5xf32>) -> tensor<?x5xf32>
  %y = linalg.matmul ins(%x, %w : tensor<?x4xf32>, tensor<4x5xf32>) outs(%zeros : tensor<?x5xf32>) -> tensor<?x5xf32>
  return %y : tensor<?x5xf32>
}

func.func private @count(%calls: memref<1xi32>, %more: index) {
  %c1 = arith.constant 1 : index
  %groups = arith.addi %more, %c1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %groups, %gy = %c1, %gz = %c1) threads(%x, %y, %z) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %one = arith.constant 1 : i32
    %old = memref.atomic_rmw addi %one, %calls[%y] : (i32, memref<1xi32>) -> i32
    gpu.terminator
  }
  return
}

func.func @model(%x: tensor<?x4xf32> {ml.name = "x"}, %soften: i1, %calls: memref<1xi32>) -> tensor<?x5xf32> {
  %c1 = arith.constant 1 : index
  %w = arith.constant dense_resource<first> : tensor<4x5xf32>
  %v = arith.constant dense<[[1.0, 2.0, 3.0, 4.0, 5.0], [0.1, 0.2, 0.3, 0.4, 0.5], [0.0, -0.0, 1.0e-40, 7.0, 8.0], [9.0, 8.0, 7.0, 6.0, 0x7FC00001]]> : tensor<4x5xf32>
  %a = call @layer(%x, %w) : (tensor<?x4xf32>, tensor<4x5xf32>) -> tensor<?x5xf32>
  %y = scf.if %soften -> tensor<?x5xf32> {
    %soft = linalg.softmax dimension(1) ins(%a : tensor<?x5xf32>) outs(%a : tensor<?x5xf32>) -> tensor<?x5xf32>
    scf.yield %soft : tensor<?x5xf32>
  } else {
    %b = func.call @layer(%x, %v) : (tensor<?x4xf32>, tensor<4x5xf32>) -> tensor<?x5xf32>
    scf.yield %b : tensor<?x5xf32>
  }
  call @count(%calls, %c1) : (memref<1xi32>, index) -> ()
  return %y : tensor<?x5xf32>
}

{-#
  dialect_resources: {
    builtin: {
      first: "0x04000000000000000000003E0000803E0000C03E0000003F0000203F0000403F0000603F0000803F0000903F0000A03F0000B03F0000C03F0000D03F0000E03F0000F03F00000040000008400000104000001840"
    }
  }
#-}
