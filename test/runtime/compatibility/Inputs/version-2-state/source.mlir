// mtlc compile source.mlir -o all.mtl1 --metallib never
ml_program.global private mutable @rows : tensor<2x?xi32>

func.func @append(%new: tensor<2x1xi32>) -> tensor<2x?xi32> {
  %old = ml_program.global_load @rows : tensor<2x?xi32>
  %all = tensor.concat dim(1) %old, %new : (tensor<2x?xi32>, tensor<2x1xi32>) -> tensor<2x?xi32>
  ml_program.global_store @rows = %all : tensor<2x?xi32>
  return %all : tensor<2x?xi32>
}

func.func @square(%a: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %zeros = arith.constant dense<0.0> : tensor<64x64xf32>
  %b = linalg.matmul ins(%a, %a : tensor<64x64xf32>, tensor<64x64xf32>)
                     outs(%zeros : tensor<64x64xf32>) -> tensor<64x64xf32>
  return %b : tensor<64x64xf32>
}
