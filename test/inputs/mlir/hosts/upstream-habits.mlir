// What MLIR's own examples have around their kernels: registered memory, vectors on the host, and
// scripts of the transform dialect.

// RUN: mtlc compile %s -o %t.mtl1 --metallib never 2>&1 | count 0
// DEFINE: %{run} = run-exactly %t.mtl1 --function

// RUN: %{run} registered --expect 4xi32=7,7,7,7
func.func @registered() -> memref<4xi32> {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %m = memref.alloc() : memref<4xi32>
  %d = memref.cast %m : memref<4xi32> to memref<?xi32>
  %u = memref.cast %d : memref<?xi32> to memref<*xi32>
  gpu.host_register %u : memref<*xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%x, %y, %z) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %v = arith.constant 7 : i32
    memref.store %v, %m[%x] : memref<4xi32>
    gpu.terminator
  }
  gpu.host_unregister %u : memref<*xi32>
  return %m : memref<4xi32>
}

transform.sequence failures(propagate) {
^bb0(%root: !transform.any_op):
  %0 = transform.structured.match ops{["}"]} in %root : (!transform.any_op) -> !transform.op<"linalg.add">
}

// RUN: %{run} stored --expect 2xi32=6,8
func.func @stored() -> memref<2xi32> {
  %c0 = arith.constant 0 : index
  %m = memref.alloc() : memref<2xi32>
  %v = arith.constant dense<[3, 4]> : vector<2xi32>
  vector.store %v, %m[%c0] : memref<2xi32>, vector<2xi32>
  linalg.add ins(%m, %m : memref<2xi32>, memref<2xi32>) outs(%m : memref<2xi32>)
  return %m : memref<2xi32>
}

// The sum of the squares of 2, 4 and 6, and of a padding of 10.
// RUN: %{run} summed --input 3xf32=1,2,3 --expect f32=156
func.func @summed(%m: memref<?xf32>) -> f32 {
  linalg.add ins(%m, %m : memref<?xf32>, memref<?xf32>) outs(%m : memref<?xf32>)
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %ten = arith.constant 10.0 : f32
  %zeros = arith.constant dense<0.0> : vector<2xf32>
  %size = memref.dim %m, %c0 : memref<?xf32>
  %sums = scf.for %i = %c0 to %size step %c2 iter_args(%sum = %zeros) -> vector<2xf32> {
    %v = vector.transfer_read %m[%i], %ten : memref<?xf32>, vector<2xf32>
    %next = vector.fma %v, %v, %sum : vector<2xf32>
    scf.yield %next : vector<2xf32>
  }
  %r = vector.reduction <add>, %sums : vector<2xf32> into f32
  return %r : f32
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence private @declared(!transform.any_op {transform.readonly}) -> !transform.op<"func.func">
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) attributes {a = 1} {
    transform.yield // }
  } loc("script":1:1)
  "transform.named_sequence"() <{function_type = () -> (), sym_name = "generic"}> ({
    "transform.yield"() : () -> ()
  }) : () -> ()

  // RUN: %{run} twice --input 2xf32=1,2 --expect 2xf32=2,4
  func.func @twice(%a: tensor<2xf32>) -> tensor<2xf32> {
    %r = arith.addf %a, %a {transform.target_tag = "transform.sequence"} : tensor<2xf32>
    return %r : tensor<2xf32>
  }
}
