// The frames that the packer makes pass. A planted one, in which the two arrays overlap, must not.
// RUN: mtlc-opt %s --split-input-file --mtlc-plan-frames --mtlc-verify-frames -o /dev/null
// RUN: sed 's/ mtlc.planted/ native.frame = #native.frame<size = 96, alignment = 4, checksum = 0, continuations = [], fields = [#native.frame_field<kind = 0, flags = 1, offset = 0, size = 64, alignment = 4, reserved = 0>, #native.frame_field<kind = 0, flags = 1, offset = 32, size = 64, alignment = 4, reserved = 0>]>/' %s > %t.mlir
// RUN: mtlc-opt %t.mlir --split-input-file --mtlc-verify-frames --verify-diagnostics -o /dev/null

// One after the other, they may share.
func.func @sound(%x: f32, %i: index, %n: index, %c: i1)
    attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 16, 1, 1>, mtlc.planted} {
  %a = memref.alloc() : memref<16xf32, 3>
  %b = memref.alloc() : memref<16xf32, 3>
  memref.store %x, %a[%i] : memref<16xf32, 3>
  gpu.barrier
  %v1 = memref.load %a[%i] : memref<16xf32, 3>
  gpu.barrier
  memref.store %x, %b[%i] : memref<16xf32, 3>
  gpu.barrier
  %v2 = memref.load %b[%i] : memref<16xf32, 3>
  return
}

// -----

func.func @race(%x: f32, %i: index, %n: index, %c: i1)
    attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 16, 1, 1>, mtlc.planted} {
  %a = memref.alloc() : memref<16xf32, 3>
  %b = memref.alloc() : memref<16xf32, 3>
  memref.store %x, %a[%i] : memref<16xf32, 3>
  gpu.barrier
  %v3 = memref.load %a[%i] : memref<16xf32, 3>
  // expected-error @+1 {{share bytes, and no barrier separates their accesses}}
  memref.store %x, %b[%i] : memref<16xf32, 3>
  return
}

// -----

func.func @read_late(%x: f32, %i: index, %n: index, %c: i1)
    attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 16, 1, 1>, mtlc.planted} {
  %a = memref.alloc() : memref<16xf32, 3>
  %b = memref.alloc() : memref<16xf32, 3>
  memref.store %x, %a[%i] : memref<16xf32, 3>
  gpu.barrier
  memref.store %x, %b[%i] : memref<16xf32, 3>
  gpu.barrier
  // expected-error @+1 {{field 0 of the frame is read after another has overwritten it}}
  %v4 = memref.load %a[%i] : memref<16xf32, 3>
  return
}

// -----

func.func @barrier_in_one_arm(%x: f32, %i: index, %n: index, %c: i1)
    attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 16, 1, 1>, mtlc.planted} {
  %a = memref.alloc() : memref<16xf32, 3>
  %b = memref.alloc() : memref<16xf32, 3>
  %v5 = memref.load %a[%i] : memref<16xf32, 3>
  scf.if %c {
    gpu.barrier
  }
  // expected-error @+1 {{share bytes, and no barrier separates their accesses}}
  memref.store %x, %b[%i] : memref<16xf32, 3>
  return
}

// -----

func.func @barrier_in_a_loop_that_may_not_run(%x: f32, %i: index, %n: index, %c: i1)
    attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 16, 1, 1>, mtlc.planted} {
  %a = memref.alloc() : memref<16xf32, 3>
  %b = memref.alloc() : memref<16xf32, 3>
  %v6 = memref.load %a[%i] : memref<16xf32, 3>
  scf.for %k = %i to %n step %n {
    gpu.barrier
  }
  // expected-error @+1 {{share bytes, and no barrier separates their accesses}}
  memref.store %x, %b[%i] : memref<16xf32, 3>
  return
}

// -----

func.func @fence(%x: f32, %i: index, %n: index, %c: i1)
    attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 16, 1, 1>, mtlc.planted} {
  %a = memref.alloc() : memref<16xf32, 3>
  %b = memref.alloc() : memref<16xf32, 3>
  %v7 = memref.load %a[%i] : memref<16xf32, 3>
  gpu.barrier {mtlc.fence}
  // expected-error @+1 {{share bytes, and no barrier separates their accesses}}
  memref.store %x, %b[%i] : memref<16xf32, 3>
  return
}

// -----

func.func @threads_in_both_arms(%x: f32, %i: index, %n: index, %c: i1)
    attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 16, 1, 1>, mtlc.planted} {
  %a = memref.alloc() : memref<16xf32, 3>
  %b = memref.alloc() : memref<16xf32, 3>
  // expected-error @+1 {{share bytes, and no barrier separates their accesses}}
  scf.if %c {
    memref.store %x, %a[%i] : memref<16xf32, 3>
  } else {
    memref.store %x, %b[%i] : memref<16xf32, 3>
  }
  return
}

// -----

func.func @race_round_a_loop(%x: f32, %i: index, %n: index, %c: i1)
    attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 16, 1, 1>, mtlc.planted} {
  %a = memref.alloc() : memref<16xf32, 3>
  %b = memref.alloc() : memref<16xf32, 3>
  scf.for %k = %i to %n step %n {
    // expected-error @+1 {{share bytes, and no barrier separates their accesses}}
    memref.store %x, %a[%i] : memref<16xf32, 3>
    gpu.barrier
    memref.store %x, %b[%i] : memref<16xf32, 3>
  }
  return
}

// -----

func.func @read_in_the_next_round(%x: f32, %i: index, %n: index, %c: i1)
    attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 16, 1, 1>, mtlc.planted} {
  %a = memref.alloc() : memref<16xf32, 3>
  %b = memref.alloc() : memref<16xf32, 3>
  memref.store %x, %a[%i] : memref<16xf32, 3>
  scf.for %k = %i to %n step %n {
    // expected-error @+1 {{field 0 of the frame is read after another has overwritten it}}
    %v8 = memref.load %a[%i] : memref<16xf32, 3>
    gpu.barrier
    memref.store %x, %b[%i] : memref<16xf32, 3>
    gpu.barrier
  }
  return
}

// -----

func.func @second_region(%x: f32, %i: index, %n: index, %c: i1)
    attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 16, 1, 1>, mtlc.planted} {
  %a = memref.alloc() : memref<16xf32, 3>
  %b = memref.alloc() : memref<16xf32, 3>
  memref.store %x, %a[%i] : memref<16xf32, 3>
  scf.while : () -> () {
    gpu.barrier
    // expected-error @+1 {{field 0 of the frame is read after another has overwritten it}}
    %v9 = memref.load %a[%i] : memref<16xf32, 3>
    gpu.barrier
    scf.condition(%c)
  } do {
    memref.store %x, %b[%i] : memref<16xf32, 3>
    scf.yield
  }
  return
}

// -----

// Sixteen threads store all of the array anew, so they may share.
func.func @filled_in_each_round(%x: f32, %i: index, %n: index, %c: i1)
    attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 16, 1, 1>, mtlc.planted} {
  %a = memref.alloc() : memref<16xf32, 3>
  %b = memref.alloc() : memref<16xf32, 3>
  %t = gpu.thread_id x
  scf.for %k = %i to %n step %n {
    memref.store %x, %a[%t] : memref<16xf32, 3>
    gpu.barrier
    %v10 = memref.load %a[%i] : memref<16xf32, 3>
    gpu.barrier
    memref.store %x, %b[%i] : memref<16xf32, 3>
    gpu.barrier
  }
  return
}

// -----

func.func @half_filled_in_each_round(%x: f32, %i: index, %n: index, %c: i1)
    attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 16, 1, 1>, mtlc.planted} {
  %a = memref.alloc() : memref<16xf32, 3>
  %b = memref.alloc() : memref<16xf32, 3>
  %t = gpu.thread_id x
  %two = arith.constant 2 : index
  %half = arith.divui %t, %two : index
  scf.for %k = %i to %n step %n {
    memref.store %x, %a[%half] : memref<16xf32, 3>
    gpu.barrier
    // expected-error @+1 {{field 0 of the frame is read after another has overwritten it}}
    %v11 = memref.load %a[%i] : memref<16xf32, 3>
    gpu.barrier
    memref.store %x, %b[%i] : memref<16xf32, 3>
    gpu.barrier
  }
  return
}
