// RUN: mtlc-opt %s --mtlc-finish-hosts | FileCheck %s

memref.global constant @large : memref<33xf16> = dense<1.0>
memref.global constant @small : memref<32xf16> = dense<1.0>
memref.global @variable : memref<33xf16> = dense<1.0>

// CHECK-LABEL: @globals(
// CHECK-SAME:  mtlc.finished
// CHECK-NEXT:  @large : memref<33xf16> {native.element_default = #native.element_default<typeId = 258, image = [0, 60]>}
// CHECK-NEXT:  @small : memref<32xf16>{{$}}
// CHECK-NEXT:  @variable : memref<33xf16>{{$}}
func.func @globals() attributes {mtlc.host} {
  %large = memref.get_global @large : memref<33xf16>
  %small = memref.get_global @small : memref<32xf16>
  %variable = memref.get_global @variable : memref<33xf16>
  return
}
