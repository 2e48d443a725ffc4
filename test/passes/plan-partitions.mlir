// RUN: mtlc-opt %s --mtlc-plan-partitions --split-input-file --verify-diagnostics \
// RUN:   --mlir-print-local-scope | FileCheck %s
// RUN: mtlc-opt %s --mtlc-plan-partitions=partition=kernel --split-input-file --verify-diagnostics \
// RUN:   --mlir-print-local-scope | FileCheck %s --check-prefix=KERNEL

// A shared helper belongs to the first partition that needs it. A pinned one goes to its partition,
// which then imports what it calls.
// CHECK:      <id = "first", owners = ["a"], members = [@a, @shared, @table], imports = [],
// CHECK-SAME:   exports = [@shared, @table], dependencies = []>
// CHECK-SAME: <id = "primary", owners = ["c", "host"], members = [@b, @c, @own], imports = [@pinned, @shared, @table],
// CHECK-SAME:   exports = [], dependencies = ["first", "second"]>
// CHECK-SAME: <id = "second", owners = ["d"], members = [@d, @pinned], imports = [@shared, @table],
// CHECK-SAME:   exports = [@pinned], dependencies = ["first"]>

// KERNEL:      <id = "first"
// KERNEL-SAME: <id = "kernel.b", owners = ["host"], members = [@b, @own]
// KERNEL-SAME: <id = "kernel.c", owners = ["c"], members = [@c]
// KERNEL-SAME: <id = "second"
memref.global constant @table : memref<i32> = dense<1>
func.func @shared() {
  %table = memref.get_global @table : memref<i32>
  return
}
func.func @own() {
  return
}
func.func @pinned() attributes {native.partition = "second"} {
  call @shared() : () -> ()
  return
}
func.func @d() attributes {mtlc.kernel = "d", native.partition = "second"} {
  return
}
func.func @c() attributes {mtlc.kernel = "c"} {
  call @pinned() : () -> ()
  return
}
func.func @b() attributes {mtlc.kernel = "b", mtlc.owner = "host"} {
  call @own() : () -> ()
  return
}
func.func @a() attributes {mtlc.kernel = "a", native.partition = "first"} {
  call @shared() : () -> ()
  return
}

// -----

// KERNEL: partitions = [#native.partition<id = "kernel.one", owners = ["one", "two"], members = [@one, @two], imports = [], exports = [], dependencies = []>]
func.func @one() attributes {mtlc.kernel = "one"} {
  return
}
func.func @two() attributes {mtlc.kernel = "two", mtlc.same_as = "one"} {
  return
}

// -----

// expected-warning @below {{partition `nowhere` has no kernel, so this helper goes to `here`}}
func.func @helper() attributes {native.partition = "nowhere"} {
  return
}
func.func @k() attributes {mtlc.kernel = "k", native.partition = "here"} {
  call @helper() : () -> ()
  return
}
