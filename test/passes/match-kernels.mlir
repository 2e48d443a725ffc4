// RUN: mtlc-opt %s --mtlc-match-kernels | FileCheck %s --implicit-check-not=same_as

// CHECK: @b({{.*}} {mtlc.kernel = "b", mtlc.owner = "f", mtlc.same_as = "a"}
func.func @b(%x: i32, %y: i32) attributes {mtlc.kernel = "b", mtlc.owner = "f"} {
  %z = arith.subi %x, %y : i32
  return
}
// CHECK: @a({{.*}} {mtlc.kernel = "a"}
func.func @a(%p: i32, %q: i32) attributes {mtlc.kernel = "a"} {
  %r = arith.subi %p, %q : i32
  return
}

// A mark that is no longer true goes.
func.func @swapped(%x: i32, %y: i32) attributes {mtlc.kernel = "swapped", mtlc.same_as = "a"} {
  %z = arith.subi %y, %x : i32
  return
}
func.func @flagged(%x: i32, %y: i32) attributes {mtlc.kernel = "flagged"} {
  %z = arith.subi %x, %y overflow<nsw> : i32
  return
}
func.func @pinned(%x: i32, %y: i32) attributes {mtlc.kernel = "pinned", native.partition = "own"} {
  %z = arith.subi %x, %y : i32
  return
}
func.func @helper(%x: i32, %y: i32) {
  %z = arith.subi %x, %y : i32
  return
}
