func.func @matmul(%a: tensor<5x7xf32>, %b: tensor<7x3xf32>) -> tensor<5x3xf32> {
  %zero = arith.constant dense<0.0> : tensor<5x3xf32>
  %c = linalg.matmul ins(%a, %b : tensor<5x7xf32>, tensor<7x3xf32>) outs(%zero : tensor<5x3xf32>) -> tensor<5x3xf32>
  return %c : tensor<5x3xf32>
}

func.func @matmul_any(%a: tensor<?x?xf32>, %b: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %axis = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %a, %axis : tensor<?x?xf32>
  %empty = tensor.empty(%rows) : tensor<?x3xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x3xf32>) -> tensor<?x3xf32>
  %c = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x3xf32>) outs(%zeros : tensor<?x3xf32>) -> tensor<?x3xf32>
  return %c : tensor<?x3xf32>
}

// Weights, a scalar, and results that are static, dynamic and scalar.
func.func @several(%x: tensor<9xi64>, %h: tensor<?xf16>, %n: i32)
    -> (tensor<9xi64>, tensor<?xf16>, i32, tensor<9xi1>) {
  %w = arith.constant dense<[1, 2, 3, 4, 5, 6, 7, 8, 9]> : tensor<9xi64>
  %sum = arith.addi %x, %w : tensor<9xi64>
  %twice = arith.addf %h, %h : tensor<?xf16>
  %square = arith.muli %n, %n : i32
  %less = arith.cmpi slt, %x, %w : tensor<9xi64>
  return %sum, %twice, %square, %less : tensor<9xi64>, tensor<?xf16>, i32, tensor<9xi1>
}

// A result's type decides who allocates it, whatever the compiler knows of its size.
func.func @casts(%any: tensor<?xi8>, %two: tensor<2xi8>) -> (tensor<2xi8>, tensor<?xi8>) {
  %fixed = tensor.cast %any : tensor<?xi8> to tensor<2xi8>
  %open = tensor.cast %two : tensor<2xi8> to tensor<?xi8>
  return %fixed, %open : tensor<2xi8>, tensor<?xi8>
}
