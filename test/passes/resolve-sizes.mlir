// RUN: mtlc-opt %s --mtlc-generalize --mtlc-resolve-sizes | FileCheck %s
// RUN: exits 1 mtlc run %s --input 3xf32=1 --input 4xf32=1 2>&1 | FileCheck %s --check-prefix=MISMATCH

// CHECK-LABEL: @sizes(
// CHECK-SAME: %[[A:[^:]*]]: tensor<?xf32>, %[[B:[^:]*]]: tensor<?xf32>
// CHECK-DAG: %[[M:.*]] = tensor.dim %[[A]]
// CHECK-DAG: %[[N:.*]] = tensor.dim %[[B]]
// CHECK: %[[SAME:.*]] = arith.cmpi eq, %[[M]], %[[N]]
// CHECK-NEXT: cf.assert %[[SAME]]
// CHECK-NOT: cf.assert
// CHECK: return %{{.*}}, %[[N]]
func.func @sizes(%a: tensor<?xf32>, %b: tensor<?xf32>) -> (tensor<?xf32>, index) attributes {mtlc.host} {
  %c0 = arith.constant 0 : index
  // MISMATCH: resolve-sizes.mlir:[[@LINE+1]]:10: the sizes of this op's operands do not agree
  %sum = arith.addf %a, %b : tensor<?xf32>
  %size = tensor.dim %sum, %c0 : tensor<?xf32>
  return %sum, %size : tensor<?xf32>, index
}
