// Data and sizes that TOSA forbids stop the run at the op's line.

// RUN: mtlc compile %s -o %t.mtl1
// DEFINE: %{run} = run-exactly %t.mtl1 --function
// DEFINE: %{stop} = not mtlc run %t.mtl1 --function

// RUN: %{run} gather --input 1x2x1xf32=5,6 --input 1x1xi32=1 --expect 1x1x1xf32=6
// RUN: %{stop} gather --input 1x2x1xf32=5,6 --input 1x1xi32=2 2>&1 | FileCheck %s --check-prefix=GATHER
// RUN: %{stop} gather --input 1x2x1xf32=5,6 --input 1x1xi32=-1 2>&1 | FileCheck %s --check-prefix=GATHER
func.func @gather(%x: tensor<1x2x1xf32>, %i: tensor<1x1xi32>) -> tensor<1x1x1xf32> {
  // GATHER: requirements.mlir:[[#@LINE+1]]
  %r = tosa.gather %x, %i : (tensor<1x2x1xf32>, tensor<1x1xi32>) -> tensor<1x1x1xf32>
  return %r : tensor<1x1x1xf32>
}

// DEFINE: %{rows} = scatter --input 1x3x1xf32=1,2,3 --input 1x2x1xf32=8,9
// RUN: %{run} %{rows} --input 1x2xi32=2,0 --expect 1x3x1xf32=9,2,8
// RUN: %{stop} %{rows} --input 1x2xi32=0,3 2>&1 | FileCheck %s --check-prefixes=SCATTER,OUTSIDE
// RUN: %{stop} %{rows} --input 1x2xi32=1,1 2>&1 | FileCheck %s --check-prefixes=SCATTER,TWICE
// OUTSIDE-DAG: `tosa.scatter`: an index is out of bounds
// TWICE-DAG: `tosa.scatter`: an index occurs twice
func.func @scatter(%x: tensor<1x3x1xf32>, %y: tensor<1x2x1xf32>, %i: tensor<1x2xi32>) -> tensor<1x3x1xf32> {
  // SCATTER-DAG: requirements.mlir:[[#@LINE+1]]
  %r = tosa.scatter %x, %i, %y : (tensor<1x3x1xf32>, tensor<1x2xi32>, tensor<1x2x1xf32>) -> tensor<1x3x1xf32>
  return %r : tensor<1x3x1xf32>
}

// A dynamic size of one is repeated, on either side.
// RUN: %{run} divide --input 1xi32=12 --input 3xi32=1,-5,4 --expect 3xi32=12,-2,3
// RUN: %{run} divide --input 3xi32=12,-7,1 --input 1xi32=2 --expect 3xi32=6,-3,0
// RUN: %{stop} divide --input 2xi32=1 --input 3xi32=1 2>&1 | FileCheck %s --check-prefix=SIZES
// RUN: %{stop} divide --input 2xi32=1 --input 2xi32=1,0 2>&1 | FileCheck %s --check-prefix=ZERO
// RUN: %{stop} divide --input 1xi32=-2147483648 --input 1xi32=-1 2>&1 | FileCheck %s --check-prefix=QUOTIENT
// SIZES: `tosa.intdiv`: the sizes of the operands do not agree
// ZERO: `tosa.intdiv`: a divisor is zero
// QUOTIENT: `tosa.intdiv`: a quotient does not fit in its type
func.func @divide(%a: tensor<?xi32>, %b: tensor<?xi32>) -> tensor<?xi32> {
  %r = tosa.intdiv %a, %b : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  return %r : tensor<?xi32>
}

// RUN: %{stop} shift --input 2xi8=1 --input 2xi8=7,8 2>&1 | FileCheck %s --check-prefix=SHIFT
// SHIFT: `tosa.logical_left_shift`: a shift is not between 0 and 7
func.func @shift(%a: tensor<2xi8>, %b: tensor<2xi8>) -> tensor<2xi8> {
  %r = tosa.logical_left_shift %a, %b : (tensor<2xi8>, tensor<2xi8>) -> tensor<2xi8>
  return %r : tensor<2xi8>
}

// RUN: %{run} square --input 1xi32=65537 --input 1xi8=0 --expect 1xi32=131073
// RUN: %{stop} square --input 1xi32=65537 --input 1xi8=1 2>&1 | FileCheck %s --check-prefix=PRODUCT
// RUN: %{stop} square --input 1xi32=1 --input 1xi8=64 2>&1 | FileCheck %s --check-prefix=AMOUNT
// PRODUCT: `tosa.mul`: a shifted product does not fit in its type
// AMOUNT: `tosa.mul`: the shift must be 0, or up to 63 for i32
func.func @square(%a: tensor<1xi32>, %shift: tensor<1xi8>) -> tensor<1xi32> {
  %r = tosa.mul %a, %a, %shift : (tensor<1xi32>, tensor<1xi32>, tensor<1xi8>) -> tensor<1xi32>
  return %r : tensor<1xi32>
}

// RUN: %{stop} pool --input 1x1x2x1xf32=1 2>&1 | FileCheck %s --check-prefix=WINDOW
// WINDOW: `tosa.max_pool2d`: the window is larger than the padded input
func.func @pool(%a: tensor<1x?x?x1xf32>) -> tensor<1x?x?x1xf32> {
  %r = tosa.max_pool2d %a {kernel = array<i64: 2, 2>, stride = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>}
      : (tensor<1x?x?x1xf32>) -> tensor<1x?x?x1xf32>
  return %r : tensor<1x?x?x1xf32>
}
