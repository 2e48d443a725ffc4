// An unsigned type that IREE's conversion has moved to an attribute keeps its sign.
// RUN: mtlc run %s --input 2xu32=7,2000000000 | FileCheck %s
// CHECK: 2xu32=14,4000000000

func.func @twice(%a: tensor<2xi32> {iree.abi.encoding = tensor<2xui32>})
    -> (tensor<2xi32> {iree.abi.encoding = tensor<2xui32>}) {
  %r = arith.addi %a, %a : tensor<2xi32>
  return %r : tensor<2xi32>
}
