// RUN: mtlc-opt %s --mtlc-plan-frames | FileCheck %s

!tile = memref<16xf32, 3>

// CHECK-LABEL: @one_after_another(
// CHECK-SAME:  native.frame = #native.frame<size = 64, alignment = 4, checksum = {{[0-9]+}}, continuations = [0, 1], fields = [
// CHECK-SAME:    <kind = 0, flags = 1, offset = 0, size = 64, alignment = 4, reserved = 0>,
// CHECK-SAME:    <kind = 0, flags = 1, offset = 0, size = 64, alignment = 4, reserved = 0>]>
// CHECK-SAME:  #native.frame_site<identity = [0, 0, 0, 64], types = [memref<16xf32>]>, #native.frame_site<identity = [1, 0, 0, 0], types = []>]
func.func @one_after_another(%x: f32, %i: index) attributes {mtlc.kernel = "a"} {
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  memref.store %x, %a[%i] : !tile
  gpu.barrier
  %y = memref.load %a[%i] : !tile
  gpu.barrier
  memref.store %y, %b[%i] : !tile
  return
}

// Under the limit, arrays that are stored differently stay apart.
// CHECK-LABEL: @unlike(
// CHECK-SAME:  #native.frame<size = 131, alignment = 16,
// CHECK-SAME:  flags = 0, offset = 128, size = 3,{{.*}}flags = 0, offset = 64, size = 64,{{.*}}flags = 0, offset = 0, size = 64,
func.func @unlike(%byte: i8, %x: f32, %v: vector<4xf32>, %i: index) attributes {mtlc.kernel = "b"} {
  %bytes = memref.alloc() : memref<3xi8, 3>
  %scalars = memref.alloc() : !tile
  %vectors = memref.alloc() : !tile
  memref.store %byte, %bytes[%i] : memref<3xi8, 3>
  gpu.barrier
  memref.store %x, %scalars[%i] : !tile
  gpu.barrier
  vector.store %v, %vectors[%i] : !tile, vector<4xf32>
  return
}

// Some threads may be in one arm while others are in the other.
// CHECK-LABEL: @divergent(
// CHECK-SAME:  #native.frame<size = 128,
func.func @divergent(%x: f32, %i: index, %c: i1) attributes {mtlc.kernel = "c"} {
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  scf.if %c {
    memref.store %x, %a[%i] : !tile
  } else {
    memref.store %x, %b[%i] : !tile
  }
  return
}

// CHECK-LABEL: @loop_that_may_not_run(
// CHECK-SAME:  #native.frame<size = 128,
func.func @loop_that_may_not_run(%x: f32, %i: index, %n: index) attributes {mtlc.kernel = "d"} {
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  memref.store %x, %a[%i] : !tile
  scf.for %j = %i to %n step %n {
    gpu.barrier
  }
  memref.store %x, %b[%i] : !tile
  return
}

// The barrier at the end of the first region is on every path, and one in the second is not.
// CHECK-LABEL: @while_loop(
// CHECK-SAME:  #native.frame<size = 128,
// CHECK-SAME:  flags = 1, offset = 0,{{.*}}flags = 1, offset = 0,{{.*}}flags = 0, offset = 64,
func.func @while_loop(%x: f32, %i: index, %go: i1) attributes {mtlc.kernel = "e"} {
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  %c = memref.alloc() : !tile
  memref.store %x, %a[%i] : !tile
  scf.while : () -> () {
    gpu.barrier
    memref.store %x, %b[%i] : !tile
    scf.condition(%go)
  } do {
    gpu.barrier
    scf.yield
  }
  memref.store %x, %c[%i] : !tile
  return
}

// One element of `%a` is not overwritten, so it carries its value round the loop.
// CHECK-LABEL: @almost_overwritten(
// CHECK-SAME:  #native.frame<size = 32772,
func.func @almost_overwritten(%x: f32, %i: index) attributes {mtlc.kernel = "f", mtlc.threadgroup_size = array<i32: 4, 1, 1>} {
  %a = memref.alloc() : memref<5xf32, 3>
  %b = memref.alloc() : memref<8188xf32, 3>
  %thread = gpu.thread_id x
  memref.store %x, %a[%i] : memref<5xf32, 3>
  scf.for %j = %i to %i step %i {
    memref.store %x, %a[%thread] : memref<5xf32, 3>
    gpu.barrier
    %y = memref.load %a[%i] : memref<5xf32, 3>
    gpu.barrier
    memref.store %y, %b[%i] : memref<8188xf32, 3>
    gpu.barrier
  }
  return
}
