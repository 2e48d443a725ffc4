// The host checks its views and copies of memrefs.

// RUN: mtlc compile %s -o %t.mtl1 --metallib never
// DEFINE: %{fails} = exits 1 mtlc run %t.mtl1 --function

// RUN: run-exactly %t.mtl1 --function window --input 2x3xi32=1,2,3,4,5,6 --input index=1 --expect 1x2xi32=2,3
// RUN: %{fails} window --input 2x3xi32=0 --input index=2 2>&1 | FileCheck %s --check-prefix=WINDOW
func.func @window(%m: memref<2x3xi32>, %at: index) -> memref<1x2xi32> {
  // WINDOW: bounds.mlir:[[@LINE+1]]:8: the view reaches outside its memref
  %v = memref.subview %m[0, %at] [1, 2] [1, 1] : memref<2x3xi32> to memref<1x2xi32, strided<[3, 1], offset: ?>>
  %r = memref.alloc() : memref<1x2xi32>
  gpu.memcpy %r, %v : memref<1x2xi32>, memref<1x2xi32, strided<[3, 1], offset: ?>>
  return %r : memref<1x2xi32>
}

// RUN: run-exactly %t.mtl1 --function copy --input 2xi32=1,2 --input 2xi32=0 --expect 1=2xi32=1,2
// RUN: %{fails} copy --input 2xi32=0 --input 3xi32=0 2>&1 | FileCheck %s --check-prefix=COPY
func.func @copy(%from: memref<?xi32>, %to: memref<?xi32>) {
  // COPY: bounds.mlir:[[@LINE+1]]:3: a copy's source and target differ in size
  gpu.memcpy %to, %from : memref<?xi32>, memref<?xi32>
  return
}

// RUN: run-exactly %t.mtl1 --function cast --input 2x2xi32=1,2,3,4 --expect 2x2xi32=1,2,3,4
// RUN: %{fails} cast --input 2x3xi32=0 2>&1 | FileCheck %s --check-prefix=CAST
func.func @cast(%m: memref<?x?xi32>) -> memref<2x2xi32> {
  // CAST: bounds.mlir:[[@LINE+1]]:8: the memref's size does not fit its new shape
  %v = memref.cast %m : memref<?x?xi32> to memref<2x2xi32>
  %r = memref.alloc() : memref<2x2xi32>
  gpu.memcpy %r, %v : memref<2x2xi32>, memref<2x2xi32>
  return %r : memref<2x2xi32>
}
