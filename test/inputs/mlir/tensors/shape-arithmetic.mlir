// Shapes as exporters compute them cost no dispatch and no read from the GPU.

// RUN: mtlc compile %s -o %t.mtl1
// RUN: FileCheck %s < %t.mtl1.json --implicit-check-not='"step": "read"' --implicit-check-not='"step": "dispatch"' \
// RUN:   --implicit-check-not='never negative'
// CHECK: "name": "swap_sizes"
// RUN: run-exactly %t.mtl1 --input 2x3xi32=1,2,3,4,5,6 --input index=1 --expect 3x2xi32=1,2,3,4,5,6 --expect i64=4
// RUN: exits 1 mtlc run %t.mtl1 --input 2x3xi32=0 --input index=2 2>&1 | FileCheck %s --check-prefix=OUTSIDE
// OUTSIDE: an index is out of bounds

func.func @swap_sizes(%a: tensor<?x?xi32>, %which: index) -> (tensor<?x?xi32>, i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %rows = tensor.dim %a, %c0 : tensor<?x?xi32>
  %columns = tensor.dim %a, %c1 : tensor<?x?xi32>
  %m = arith.index_cast %rows : index to i64
  %n = arith.index_cast %columns : index to i64
  %valid = arith.cmpi sge, %m, %zero : i64
  cf.assert %valid, "a size is never negative"
  %first = tensor.from_elements %n : tensor<1xi64>
  %boxed = tensor.from_elements %m : tensor<i64>
  %second = tensor.expand_shape %boxed [] output_shape [1] : tensor<i64> into tensor<1xi64>
  %shape = tensor.concat dim(0) %first, %second : (tensor<1xi64>, tensor<1xi64>) -> tensor<2xi64>
  %result = tensor.reshape %a(%shape) : (tensor<?x?xi32>, tensor<2xi64>) -> tensor<?x?xi32>
  %squares = arith.muli %shape, %shape : tensor<2xi64>
  %square = tensor.extract %squares[%which] : tensor<2xi64>
  return %result, %square : tensor<?x?xi32>, i64
}
