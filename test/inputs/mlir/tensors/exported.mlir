// What exporters leave in their programs.

// RUN: mtlc compile %s -o %t.mtl1

ml_program.global private mutable @global_seed(dense<0> : tensor<i64>) : tensor<i64>
ml_program.global private @bias(dense<[10, 20]> : tensor<2xi32>) : tensor<2xi32>

// RUN: run-exactly %t.mtl1 --function global --input 2xi32=1,2 --expect 2xi32=11,22
func.func @global(%a: tensor<2xi32>) -> tensor<2xi32> {
  %bias = ml_program.global_load_const @bias : tensor<2xi32>
  %empty = bufferization.alloc_tensor() : tensor<2xi32>
  %sum = linalg.add ins(%a, %bias : tensor<2xi32>, tensor<2xi32>) outs(%empty : tensor<2xi32>) -> tensor<2xi32>
  %result = bufferization.materialize_in_destination %sum in %a : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %result : tensor<2xi32>
}

// RUN: run-exactly %t.mtl1 --function unsigned --input 2xi8=-2,9 --expect 2xi8=1,3
func.func @unsigned(%a: tensor<2xui8>) -> tensor<2xui8> {
  %divisors = arith.constant dense<[200, 3]> : tensor<2xui8>
  %x = builtin.unrealized_conversion_cast %a : tensor<2xui8> to tensor<2xi8>
  %y = tensor.bitcast %divisors : tensor<2xui8> to tensor<2xi8>
  %quotient = arith.divui %x, %y : tensor<2xi8>
  %result = builtin.unrealized_conversion_cast %quotient : tensor<2xi8> to tensor<2xui8>
  return %result : tensor<2xui8>
}

// RUN: run-exactly %t.mtl1 --function shifts --input 4xi32=-8 --input 4xi32=1,31,32,-1 \
// RUN:   --expect 4xi32=-16,0,0,0 --expect 4xi32=2147483644,1,0,0 --expect 4xi32=-4,-1,-1,-1
func.func @shifts(%a: tensor<4xi32>, %n: tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi32>, tensor<4xi32>) {
  %left = arith.shli %a, %n : tensor<4xi32>
  %logical = arith.shrui %a, %n : tensor<4xi32>
  %arithmetic = arith.shrsi %a, %n : tensor<4xi32>
  return %left, %logical, %arithmetic : tensor<4xi32>, tensor<4xi32>, tensor<4xi32>
}

// The host needs scalars that only a kernel can compute.
// RUN: mtlc run %t.mtl1 --function scalars --input f32=0.5 --input i32=7 \
// RUN:   --expect 3xf32=0.4621172 --expect f32=0.5204999 --expect i32=49 --expect i32=0
func.func @scalars(%x: f32, %n: i32) -> (tensor<?xf32>, f32, i32, i32) {
  %ones = math.ctpop %n : i32
  %size = arith.index_cast %ones : i32 to index
  %tanh = math.tanh %x : f32
  %filled = tensor.splat %tanh[%size] : tensor<?xf32>
  %erf = math.erf %x : f32
  %low, %high = arith.mului_extended %n, %n : i32
  return %filled, %erf, %low, %high : tensor<?xf32>, f32, i32, i32
}
