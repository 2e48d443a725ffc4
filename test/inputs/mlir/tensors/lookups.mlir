// A lookup outside its tensor stops the call, with its line.

// RUN: mtlc compile %s -o %t.mtl1 --metallib never --gpu-family mac2 --emit spirv=%t.spirv
// DEFINE: %{fails} = exits 1 mtlc run %t.mtl1 --function
// DEFINE: %{gives} = run-exactly %t.mtl1 --function

// RUN: %{gives} gather --input 3x3xf32=1,2,3,4,5,6,7,8,9 --input 2x1xi64=0,2 --expect 2x3x1xf32=1,4,7,3,6,9
// RUN: %{fails} gather --input 3x3xf32=1 --input 2x1xi64=0,3 2>&1 | FileCheck %s --check-prefix=GATHER
// RUN: %{fails} gather --input 3x3xf32=1 --input 2x1xi64=-1,0 --check 2>&1 | FileCheck %s --check-prefix=GATHER
// RUN: %{fails} gather --input 3x3xf32=1 --input 2x1xi64=0,4294967297 2>&1 | FileCheck %s --check-prefix=GATHER
// RUN: %if vulkan %{ %{fails} gather --input 3x3xf32=1 --input 2x1xi64=0,3 --device vulkan 2>&1 | FileCheck %s --check-prefix=GATHER %}
func.func @gather(%t: tensor<3x3xf32>, %ids: tensor<2x1xi64>) -> tensor<2x3x1xf32> {
  // GATHER: error: function `gather` stopped: assertion failed: lookups.mlir:[[@LINE+1]]:8: an index is out of bounds
  %r = tensor.gather %t[%ids] gather_dims([1]) : (tensor<3x3xf32>, tensor<2x1xi64>) -> tensor<2x3x1xf32>
  return %r : tensor<2x3x1xf32>
}

// Two lookups share a kernel, and each keeps its line. The table may be empty.
// RUN: %{gives} twice --input 3xi32=2,0,1 --input 2xi32=0,1 --expect 2xi32=1,2
// RUN: %{fails} twice --input 3xi32=2,0,1 --input 2xi32=0,3 2>&1 | FileCheck %s --check-prefix=FIRST
// RUN: %{fails} twice --input 0xi32= --input 2xi32=0,0 --check 2>&1 | FileCheck %s --check-prefix=FIRST
// RUN: %{fails} twice --input 3xi32=2,7,1 --input 2xi32=0,1 2>&1 | FileCheck %s --check-prefix=SECOND
func.func @twice(%t: tensor<?xi32>, %ids: tensor<2xi32>) -> tensor<2xi32> {
  %a = linalg.map ins(%ids : tensor<2xi32>) outs(%ids : tensor<2xi32>) (%id: i32, %o: i32) {
    %i = arith.index_cast %id : i32 to index
    // FIRST: lookups.mlir:[[@LINE+1]]:10: an index is out of bounds
    %v = tensor.extract %t[%i] : tensor<?xi32>
    linalg.yield %v : i32
  }
  %b = linalg.map ins(%a : tensor<2xi32>) outs(%ids : tensor<2xi32>) (%id: i32, %o: i32) {
    %i = arith.index_cast %id : i32 to index
    // SECOND: lookups.mlir:[[@LINE+1]]:10: an index is out of bounds
    %v = tensor.extract %t[%i] : tensor<?xi32>
    linalg.yield %v : i32
  }
  return %b : tensor<2xi32>
}

// An index that is linear in the loops is the host's to check.
// RUN: %{gives} backwards --input 4xf32=1,2,3,4 --input index=3 --expect 3xf32=4,3,2
// RUN: %{fails} backwards --input 4xf32=1 --input index=4 2>&1 | FileCheck %s --check-prefix=BACKWARDS
// RUN: %{fails} backwards --input 4xf32=1 --input index=1 2>&1 | FileCheck %s --check-prefix=BACKWARDS
func.func @backwards(%t: tensor<?xf32>, %start: index) -> tensor<3xf32> {
  %r = tensor.generate {
  ^bb0(%i: index):
    %j = arith.subi %start, %i : index
    // BACKWARDS: lookups.mlir:[[@LINE+1]]:10: an index is out of bounds
    %v = tensor.extract %t[%j] : tensor<?xf32>
    tensor.yield %v : f32
  } : tensor<3xf32>
  return %r : tensor<3xf32>
}

// RUN: %{gives} scalars --input 3xf32=1,2,3 --input index=2 --input index=0 --expect 3xf32=3,2,3
// RUN: %{fails} scalars --input 3xf32=1 --input index=4 --input index=0 2>&1 | FileCheck %s --check-prefix=EXTRACT
// RUN: %{fails} scalars --input 3xf32=1 --input index=0 --input index=3 2>&1 | FileCheck %s --check-prefix=INSERT
func.func @scalars(%t: tensor<3xf32>, %from: index, %to: index) -> tensor<3xf32> {
  // EXTRACT: lookups.mlir:[[@LINE+1]]:8: an index is out of bounds
  %v = tensor.extract %t[%from] : tensor<3xf32>
  // INSERT: lookups.mlir:[[@LINE+1]]:8: an index is out of bounds
  %r = tensor.insert %v into %t[%to] : tensor<3xf32>
  return %r : tensor<3xf32>
}

// Maps that fall, and that wrap round.
// RUN: %{gives} maps --input 5xf32=1,2,3,4,5 --input 4xf32=10,20,30,40 --input 5xf32=0 --expect 5xf32=15,24,33,42,11
// RUN: %{fails} maps --input 5xf32=1 --input 4xf32=1 --input 6xf32=0 2>&1 | FileCheck %s --check-prefix=FALLS
// RUN: %{fails} maps --input 5xf32=1 --input 3xf32=1 --input 5xf32=0 2>&1 | FileCheck %s --check-prefix=WRAPS
func.func @maps(%a: tensor<?xf32>, %b: tensor<?xf32>, %o: tensor<?xf32>) -> tensor<?xf32> {
  // FALLS: lookups.mlir:[[@LINE+2]]:8: an operand of this op is too small
  // WRAPS: lookups.mlir:[[@LINE+1]]:8: an index is out of bounds
  %r = linalg.generic {
      indexing_maps = [affine_map<(i) -> (4 - i)>, affine_map<(i) -> (i mod 4)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%a, %b : tensor<?xf32>, tensor<?xf32>) outs(%o : tensor<?xf32>) {
  ^bb0(%x: f32, %y: f32, %z: f32):
    %v = arith.addf %x, %y : f32
    linalg.yield %v : f32
  } -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// A tensor that is never stored is still too large.
// RUN: %{gives} outer --input 3xf32=1,2,3 --expect f32=18
// RUN: %{fails} outer --input 70000xf32=1 2>&1 | FileCheck %s --check-prefix=OUTER
func.func @outer(%a: tensor<?xf32>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %a, %c0 : tensor<?xf32>
  %e = tensor.empty(%n, %n) : tensor<?x?xf32>
  // OUTER: lookups.mlir:[[@LINE+1]]:8: a size is negative, or a tensor has over 2147483647 elements
  %b = linalg.broadcast ins(%a : tensor<?xf32>) outs(%e : tensor<?x?xf32>) dimensions = [0]
  %zero = arith.constant dense<0.0> : tensor<f32>
  %r = linalg.reduce { arith.addf } ins(%b : tensor<?x?xf32>) outs(%zero : tensor<f32>) dimensions = [0, 1]
  return %r : tensor<f32>
}

// RUN: %{gives} squares --input 2xindex=3,46340 --expect 2xindex=9,2147395600
// RUN: %{fails} squares --input 2xindex=3,46341 2>&1 | FileCheck %s --check-prefix=SQUARES
func.func @squares(%a: tensor<2xindex>) -> tensor<2xindex> {
  %r = arith.muli %a, %a : tensor<2xindex>
  // SQUARES: lookups.mlir:[[@LINE+1]]:3: an `index` in memory has 32 bits, and this one needs more
  return %r : tensor<2xindex>
}

// A lookup that a select discards, in another op as JAX writes it.
// RUN: %{gives} masked --input 3xf32=1,2,3 --input 4x1xi32=2,3,-1,0 --input 4xi1=1,0,0,1 --expect 4xf32=3,nan,nan,1
// RUN: %{fails} masked --input 3xf32=1 --input 4x1xi32=2,3,-1,0 --input 4xi1=1,0,1,1 2>&1 | FileCheck %s --check-prefix=MASKED
func.func @masked(%t: tensor<3xf32>, %ids: tensor<4x1xi32>, %mask: tensor<4xi1>) -> tensor<4xf32> {
  // MASKED: lookups.mlir:[[@LINE+1]]:8: an index is out of bounds
  %g = tensor.gather %t[%ids] gather_dims([0]) : (tensor<3xf32>, tensor<4x1xi32>) -> tensor<4xf32>
  %nan = arith.constant dense<0x7FC00000> : tensor<4xf32>
  %r = arith.select %mask, %g, %nan : tensor<4xi1>, tensor<4xf32>
  return %r : tensor<4xf32>
}

// RUN: %{gives} splat --input 2x1xi32=0,2 --expect 2xf32=5,5
// RUN: %{fails} splat --input 2x1xi32=0,3 2>&1 | FileCheck %s --check-prefix=SPLAT
func.func @splat(%ids: tensor<2x1xi32>) -> tensor<2xf32> {
  %t = arith.constant dense<5.0> : tensor<3xf32>
  // SPLAT: lookups.mlir:[[@LINE+1]]:8: an index is out of bounds
  %r = tensor.gather %t[%ids] gather_dims([0]) : (tensor<3xf32>, tensor<2x1xi32>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

// A failed lookup ends the loop around it.
// RUN: %{gives} walk --input 3xi64=1,2,0 --input i64=4 --expect i64=1
// RUN: %{fails} walk --input 3xi64=1,7,0 --input i64=1000000000000000 --timeout 60 2>&1 | FileCheck %s --check-prefix=WALK
func.func @walk(%links: tensor<3xi64>, %steps: tensor<i64>) -> tensor<i64> {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %r = linalg.map ins(%steps : tensor<i64>) outs(%steps : tensor<i64>) (%n: i64, %o: i64) {
    %end = scf.for %step = %c0 to %n step %c1 iter_args(%at = %c0) -> i64 : i64 {
      %i = arith.index_cast %at : i64 to index
      // WALK: lookups.mlir:[[@LINE+1]]:15: an index is out of bounds
      %next = tensor.extract %links[%i] : tensor<3xi64>
      scf.yield %next : i64
    }
    linalg.yield %end : i64
  }
  return %r : tensor<i64>
}

// RUN: %{gives} still --input 3xf32=0 --input 1xf32=7 --input index=0 --expect 3xf32=0,7,0
// RUN: %{fails} still --input 3xf32=0 --input 2xf32=7 --input index=0 2>&1 | FileCheck %s --check-prefix=STILL
func.func @still(%whole: tensor<3xf32>, %part: tensor<?xf32>, %stride: index) -> tensor<3xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %part, %c0 : tensor<?xf32>
  // STILL: lookups.mlir:[[@LINE+1]]:8: a stride is zero
  %r = tensor.insert_slice %part into %whole[1] [%n] [%stride] : tensor<?xf32> into tensor<3xf32>
  return %r : tensor<3xf32>
}
