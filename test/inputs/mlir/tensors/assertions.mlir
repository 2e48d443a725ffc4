// Assertions in the bodies of linalg ops stop the call, and never make the host wait.

// RUN: mtlc compile %s -o %t.mtl1 --metallib never 2>&1 | count 0
// RUN: mtlc inspect %t.mtl1 | not grep -E "s[0-9]+ = b[0-9]+\["
// DEFINE: %{gather} = %t.mtl1 --function gather --input 2x2xf32=1,2,3,4
// RUN: run-exactly %{gather} --input 3xi64=1,0,1 --expect 3x2xf32=3,4,1,2,3,4
// RUN: exits 1 mtlc run %{gather} --input 3xi64=1,2,1 2>&1 | FileCheck %s --check-prefix=LARGE
// RUN: exits 1 mtlc run %{gather} --input 3xi64=1,4294967297,1 2>&1 | FileCheck %s --check-prefix=LARGE
// RUN: exits 1 mtlc run %{gather} --input 3xi64=1,0,-1 2>&1 | FileCheck %s --check-prefix=NEGATIVE
func.func @gather(%table: tensor<2x2xf32>, %rows: tensor<3xi64>) -> tensor<3x2xf32> {
  %zero = arith.constant 0 : i64
  %two = arith.constant 2 : index
  %empty = tensor.empty() : tensor<3x2xf32>
  %result = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%rows : tensor<3xi64>) outs(%empty : tensor<3x2xf32>) {
  ^bb0(%row: i64, %out: f32):
    %i = arith.index_cast %row : i64 to index
    %below = arith.cmpi slt, %i, %two : index
    // LARGE: assertions.mlir:[[@LINE+1]]:5: the row is too large
    cf.assert %below, "the row is too large"
    %above = arith.cmpi sge, %row, %zero : i64
    // NEGATIVE: assertions.mlir:[[@LINE+1]]:5: the row is negative
    cf.assert %above, "the row is negative"
    %j = linalg.index 1 : index
    %element = tensor.extract %table[%i, %j] : tensor<2x2xf32>
    linalg.yield %element : f32
  } -> tensor<3x2xf32>
  return %result : tensor<3x2xf32>
}

// An assertion that is the same in all iterations fails only if there is one.
// DEFINE: %{invariant} = %t.mtl1 --function invariant
// RUN: run-exactly %{invariant} --input 2xi32=6,9 --input i32=3 --expect 2xi32=2,3
// RUN: mtlc run %{invariant} --input 0xi32=0 --input i32=0
// RUN: exits 1 mtlc run %{invariant} --input 2xi32=6,9 --input i32=0 2>&1 | FileCheck %s --check-prefix=ZERO
// ZERO: the divisor is zero
func.func @invariant(%a: tensor<?xi32>, %divisor: i32) -> tensor<?xi32> {
  %result = linalg.map ins(%a : tensor<?xi32>) outs(%a : tensor<?xi32>) (%x: i32, %out: i32) {
    %zero = arith.constant 0 : i32
    %valid = arith.cmpi ne, %divisor, %zero : i32
    cf.assert %valid, "the divisor is zero"
    %quotient = arith.divsi %x, %divisor : i32
    linalg.yield %quotient : i32
  }
  return %result : tensor<?xi32>
}

// Follows links twice from each start that is not -1. No read may follow a failed assertion.
// DEFINE: %{chase} = %t.mtl1 --function chase
// RUN: run-exactly %{chase} --input 3xi32=1,2,0 --input 3xi32=0,-1,2 --expect 3xi32=2,-1,1
// RUN: exits 1 mtlc run %{chase} --input 3xi32=1,900000000,0 --input 3xi32=-1,1,-1 2>&1 | FileCheck %s --check-prefix=LINK
// RUN: exits 1 mtlc run %{chase} --input 3xi32=1,2,0 --input 3xi32=900000000,1,1 2>&1 | FileCheck %s --check-prefix=LINK
// LINK: the link leads outside
func.func @chase(%links: tensor<3xi32>, %starts: tensor<3xi32>) -> tensor<3xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %none = arith.constant -1 : i32
  %count = arith.constant 3 : i32
  %result = linalg.map ins(%starts : tensor<3xi32>) outs(%starts : tensor<3xi32>) (%start: i32, %out: i32) {
    %is_wanted = arith.cmpi ne, %start, %none : i32
    %end = scf.if %is_wanted -> i32 {
      %last = scf.for %step = %c0 to %c2 step %c1 iter_args(%at = %start) -> i32 {
        %inside = arith.cmpi ult, %at, %count : i32
        cf.assert %inside, "the link leads outside"
        %index = arith.index_cast %at : i32 to index
        %next = tensor.extract %links[%index] : tensor<3xi32>
        scf.yield %next : i32
      }
      scf.yield %last : i32
    } else {
      scf.yield %none : i32
    }
    linalg.yield %end : i32
  }
  return %result : tensor<3xi32>
}

// RUN: run-exactly %t.mtl1 --function running --input 3xi32=1,2,3 --expect i32=6
// RUN: exits 1 mtlc run %t.mtl1 --function running --input 3xi32=1,2147483647,3 2>&1 | FileCheck %s --check-prefix=WRAPS
func.func @running(%a: tensor<3xi32>) -> tensor<i32> {
  %zero = arith.constant dense<0> : tensor<i32>
  %result = linalg.reduce ins(%a : tensor<3xi32>) outs(%zero : tensor<i32>) dimensions = [0] (%x: i32, %sum: i32) {
    %next = arith.addi %sum, %x : i32
    %grows = arith.cmpi sge, %next, %sum : i32
    // WRAPS: assertions.mlir:[[@LINE+1]]:5: the sum wraps
    cf.assert %grows, "the sum wraps"
    linalg.yield %next : i32
  }
  return %result : tensor<i32>
}

// A loop that a failed assertion would leave without an end, and a division that it guards.
// RUN: run-exactly %t.mtl1 --function countdown --input 2xi32=3,12 --expect i32=5
// RUN: exits 1 mtlc run %t.mtl1 --function countdown --input 2xi32=3,0 --timeout 60 2>&1 | FileCheck %s --check-prefix=STEP
func.func @countdown(%steps: tensor<2xi32>) -> tensor<i32> {
  %c0 = arith.constant 0 : i32
  %c12 = arith.constant 12 : i32
  %zero = arith.constant dense<0> : tensor<i32>
  %result = linalg.reduce ins(%steps : tensor<2xi32>) outs(%zero : tensor<i32>) dimensions = [0] (%step: i32, %sum: i32) {
    %rest = scf.while (%left = %c12) : (i32) -> i32 {
      %goes_on = arith.cmpi sgt, %left, %c0 : i32
      scf.condition(%goes_on) %left : i32
    } do {
    ^bb0(%left: i32):
      %moves = arith.cmpi ne, %step, %c0 : i32
      // STEP: assertions.mlir:[[@LINE+1]]:7: the step is zero
      cf.assert %moves, "the step is zero"
      %next = arith.subi %left, %step : i32
      scf.yield %next : i32
    }
    %rounds = arith.divsi %c12, %step : i32
    %total = arith.addi %sum, %rounds : i32
    linalg.yield %total : i32
  }
  return %result : tensor<i32>
}

// The assertion holds for elements that nothing reads too, and so does one on the host.
// RUN: run-exactly %t.mtl1 --function unused --input 3xf32=1,2,3 --expect 1xf32=1
// RUN: exits 1 mtlc run %t.mtl1 --function unused --input 3xf32=1,2,-3 2>&1 | FileCheck %s --check-prefix=UNUSED
// RUN: exits 1 mtlc run %t.mtl1 --function unused --input 3xf32=1,nan,3 2>&1 | FileCheck %s --check-prefix=HOST
func.func @unused(%a: tensor<3xf32>) -> tensor<1xf32> {
  %zero = arith.constant 0.0 : f32
  %c1 = arith.constant 1 : index
  %roots = linalg.map ins(%a : tensor<3xf32>) outs(%a : tensor<3xf32>) (%x: f32, %out: f32) {
    %valid = arith.cmpf uge, %x, %zero : f32
    // UNUSED: assertions.mlir:[[@LINE+1]]:5: negative
    cf.assert %valid, "negative"
    %root = math.sqrt %x : f32
    linalg.yield %root : f32
  }
  %second = tensor.extract %a[%c1] : tensor<3xf32>
  %is_number = arith.cmpf ord, %second, %second : f32
  // HOST: assertions.mlir:[[@LINE+1]]:3: not a number
  cf.assert %is_number, "not a number"
  %result = tensor.extract_slice %roots[0] [1] [1] : tensor<3xf32> to tensor<1xf32>
  return %result : tensor<1xf32>
}
