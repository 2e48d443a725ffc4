// All eight attributes survive text and bytecode. Keys may come in any order.

// RUN: mtlc-opt %s | mtlc-opt | FileCheck %s
// RUN: mtlc-opt %s --emit-bytecode | mtlc-opt | FileCheck %s

// CHECK:      native.design_partitions = #native.design_partitions<design = "a.mlir", partitions = [
// CHECK-SAME:   #native.partition<id = "one", owners = ["k"], members = [@k, @helper], imports = [], exports = [@helper], dependencies = []>,
// CHECK-SAME:   #native.partition<id = "two", owners = [], members = [@j], imports = [@helper], exports = [], dependencies = ["one"]>]>
// CHECK-SAME: native.frame_checkpoint = #native.frame_checkpoint<layout = {version = 1 : i64}, functions = [@k]>
module attributes {
  native.design_partitions = #native.design_partitions<design = "a.mlir", partitions = [
    #native.partition<id = "one", owners = ["k"], members = [@k, @helper], imports = [], exports = [@helper], dependencies = []>,
    #native.partition<dependencies = ["one"], id = "two", owners = [], members = [@j], imports = [@helper], exports = []>]>,
  native.frame_checkpoint = #native.frame_checkpoint<layout = {version = 1}, functions = [@k]>
} {
  // CHECK:      native.frame = #native.frame<size = 64, alignment = 16, checksum = 18446744073709551615, continuations = [0, 2], fields = [
  // CHECK-SAME:   #native.frame_field<kind = 0, flags = 3, offset = 16, size = 48, alignment = 16, reserved = 0>,
  // CHECK-SAME:   #native.frame_field<kind = 2, flags = 0, offset = 1, size = 0, alignment = 4, reserved = 0>]>
  // CHECK-SAME: native.frame_inputs = #native.frame_inputs<signature = (i32) -> (), identity = [7, 0, 3], abi = [64, 16, -1, 0], continuations = [
  // CHECK-SAME:   #native.frame_site<identity = [0, 1, 16, 48], types = [memref<12xf32>]>], captures = [{mtlc.note}]>
  // CHECK-SAME: native.partition = "one"
  func.func @k(%n: i32) attributes {
    native.frame = #native.frame<size = 64, alignment = 16, checksum = 18446744073709551615, continuations = [0, 2], fields = [
      #native.frame_field<kind = 0, flags = 3, offset = 16, size = 48, alignment = 16, reserved = 0>,
      #native.frame_field<kind = 2, flags = 0, offset = 1, size = 0, alignment = 4, reserved = 0>]>,
    native.frame_inputs = #native.frame_inputs<signature = (i32) -> (), identity = [7, 0, 3], abi = [64, 16, -1, 0],
      continuations = [#native.frame_site<identity = [0, 1, 16, 48], types = [memref<12xf32>]>], captures = [{mtlc.note}]>,
    native.partition = "one"
  } {
    // CHECK: native.element_default = #native.element_default<typeId = 260, image = [0, 0, -128, 63]>
    %ones = memref.alloca() {native.element_default = #native.element_default<typeId = 260, image = [0, 0, -128, 63]>} : memref<4xf32>
    return
  }
}
