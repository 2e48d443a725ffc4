// RUN: mtlc-opt %s --mtlc-structurize --split-input-file | FileCheck %s --implicit-check-not='{{[^s]cf\.|affine\.|\^bb}}'

// CHECK-LABEL: @branches(
// CHECK-SAME:  %[[C:.*]]: i1, %[[A:.*]]: i32)
// CHECK:       %[[R:.*]] = scf.if %[[C]] -> (i32) {
// CHECK-NOT:   arith.muli
// CHECK:       return %[[R]]
func.func @branches(%c: i1, %a: i32) -> i32 {
  cf.cond_br %c, ^early, ^late
^early:
  return %a : i32
^unreachable(%b: i32):
  %square = arith.muli %b, %b : i32
  cf.br ^unreachable(%square : i32)
^late:
  %twice = arith.addi %a, %a : i32
  return %twice : i32
}

// -----

// CHECK-LABEL: @regions(
// CHECK-SAME:  %[[A:.*]]: i32)
// CHECK-NEXT:  %[[R:.*]] = arith.addi %[[A]], %[[A]]
// CHECK-NEXT:  return %[[R]]
func.func @regions(%a: i32) -> i32 {
  %r = scf.execute_region -> i32 {
    %s = memref.alloca_scope -> i32 {
      %twice = arith.addi %a, %a : i32
      memref.alloca_scope.return %twice : i32
    }
    scf.yield %s : i32
  }
  return %r : i32
}

// -----

// CHECK-LABEL: @parallel(
// CHECK:       %[[R:.*]] = scf.for %[[I:.*]] = {{.*}} iter_args(%[[OUTER:.*]] = %{{.*}})
// CHECK-NEXT:    scf.for %[[J:.*]] = {{.*}} iter_args(%[[SUM:.*]] = %[[OUTER]])
// CHECK-NEXT:      %[[X:.*]] = memref.load %{{.*}}[%[[I]], %[[J]]]
// CHECK-NEXT:      arith.addf %[[SUM]], %[[X]]
// CHECK:       return %[[R]]
func.func @parallel(%m: memref<2x3xf32>) -> f32 {
  %r = affine.parallel (%i, %j) = (0, 0) to (2, 3) reduce ("addf") -> f32 {
    %x = affine.load %m[%i, %j] : memref<2x3xf32>
    affine.yield %x : f32
  }
  return %r : f32
}

// -----

// A loop that is mapped to threads is not a sequential one.
// CHECK-LABEL: @forall(
// CHECK:       scf.for %{{.*}} = %{{.*}} to %arg1
// CHECK:       scf.forall
func.func @forall(%m: memref<?xindex>, %n: index) {
  scf.forall (%i) in (%n) {
    memref.store %i, %m[%i] : memref<?xindex>
  }
  scf.forall (%i) in (%n) {
    memref.store %i, %m[%i] : memref<?xindex>
  } {mapping = [#gpu.thread<x>]}
  return
}

// -----

// CHECK-LABEL: @launch(
// CHECK:       gpu.launch
// CHECK:         scf.if
// CHECK:         gpu.terminator
func.func @launch(%n: index, %c: i1) {
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    cf.cond_br %c, ^wait, ^done
  ^wait:
    gpu.barrier
    cf.br ^done
  ^done:
    gpu.terminator
  }
  return
}

// -----

// CHECK-LABEL: @never(
// CHECK-NOT:   ub.unreachable
// CHECK:       return %arg1
func.func @never(%c: i1, %a: i32) -> i32 {
  cf.cond_br %c, ^fine, ^impossible
^impossible:
  ub.unreachable
^fine:
  return %a : i32
}

// -----

// CHECK-LABEL: @index_dialect(
// CHECK-NEXT:  arith.constant 64 : index
// CHECK-NEXT:  arith.maxui
// CHECK-NEXT:  arith.cmpi slt
func.func @index_dialect(%i: index) -> i1 {
  %bits = index.sizeof
  %max = index.maxu %i, %bits
  %less = index.cmp slt(%i, %max)
  return %less : i1
}
