// RUN: mtlc-opt %s --mtlc-outline-launches --mtlc-size-threadgroups --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s

// CHECK: @launches_kernel({{.*}} mtlc.threadgroup_size = array<i32: 16, 4, 1>
func.func @launches(%n: index) {
  %one = arith.constant 1 : index
  %four = arith.constant 4 : index
  %many = arith.muli %four, %four : index
  gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n) threads(%g, %h, %i) in (%j = %many, %k = %four, %l = %one) {
    gpu.terminator
  }
  return
}

// CHECK: @one_thread({{.*}} mtlc.threadgroup_size = array<i32: 1, 1, 1>
func.func @one_thread() attributes {mtlc.kernel = "one_thread"} {
  %group = gpu.block_id x
  return
}

// -----

func.func private @position() -> index {
  %thread = gpu.thread_id x
  return %thread : index
}
// expected-error @below {{kernel `unsized` has no threadgroup size}}
func.func @unsized() attributes {mtlc.kernel = "unsized"} {
  %thread = call @position() : () -> index
  return
}

// -----

func.func @k() attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 8, 1, 1>} {
  return
}
func.func @disagrees() {
  %n = arith.constant 2 : index
  // expected-error @below {{kernel `k` gets the threadgroup size 2x2x2 from a launch, but 8x1x1 from its attribute}}
  gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n) threads(%g, %h, %i) in (%j = %n, %k = %n, %l = %n) {
    func.call @k() : () -> ()
    gpu.terminator
  } {mtlc.outlined}
  return
}

// -----

// expected-error @below {{a threadgroup of 32x32x2 has 2048 threads, and Metal's limit is 1024}}
func.func @large() attributes {mtlc.kernel = "large", mtlc.threadgroup_size = array<i32: 32, 32, 2>} {
  return
}

// -----

// expected-error @below {{a threadgroup size is three positive numbers, unlike 4x0x1}}
func.func @empty() attributes {mtlc.kernel = "empty", mtlc.threadgroup_size = array<i32: 4, 0, 1>} {
  return
}
