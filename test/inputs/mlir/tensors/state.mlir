// RUN: mtlc compile %s -o %t.mtl1 --metallib=never

// Numbers and static tensors, with and without initial values, shared by functions.
// RUN: run-exactly %t.mtl1 --function count --repeat 3 --expect i64=10 \
// RUN:   --then '--function peek --expect i64=10 --expect 3xi8=1,2,3 --expect 2xf32=0' \
// RUN:   --then '--function add --input 2xf32=1,2 --input index=3 --repeat 2 --expect 2xf32=3,6' \
// RUN:   --then '--function peek --expect i64=16 --expect 3xi8=1,2,3 --expect 2xf32=6,12' \
// RUN:   --then '--function add --input 2xf32=1,2 --input index=0 --expect 2xf32=6,12' \
// RUN:   --then '--function peek --expect i64=16 --expect 3xi8=2,4,6 --expect 2xf32=6,12' \
// RUN:   --then '--reset --function peek --expect i64=7 --expect 3xi8=1,2,3 --expect 2xf32=0'

ml_program.global private mutable @calls(7 : i64) : i64
ml_program.global private mutable @bytes(dense<[1, 2, 3]> : tensor<3xui8>) : tensor<3xui8>
ml_program.global private mutable @total : tensor<2xf32>

func.func @count() -> i64 {
  %one = arith.constant 1 : i64
  %old = ml_program.global_load @calls : i64
  %new = arith.addi %old, %one : i64
  ml_program.global_store @calls = %new : i64
  %again = ml_program.global_load @calls : i64
  return %again : i64
}

func.func @peek() -> (i64, tensor<3xui8>, tensor<2xf32>) {
  %calls = ml_program.global_load @calls : i64
  %bytes = ml_program.global_load @bytes : tensor<3xui8>
  %total = ml_program.global_load @total : tensor<2xf32>
  return %calls, %bytes, %total : i64, tensor<3xui8>, tensor<2xf32>
}

func.func @add(%x: tensor<2xf32>, %times: index) -> tensor<2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %before = ml_program.global_load @total : tensor<2xf32>
  scf.for %i = %c0 to %times step %c1 {
    %old = ml_program.global_load @total : tensor<2xf32>
    %new = arith.addf %old, %x : tensor<2xf32>
    ml_program.global_store @total = %new : tensor<2xf32>
    %calls = func.call @count() : () -> i64
  }
  %never = arith.cmpi eq, %times, %c0 : index
  scf.if %never {
    %old = ml_program.global_load @bytes : tensor<3xui8>
    %bits = tensor.bitcast %old : tensor<3xui8> to tensor<3xi8>
    %twice = arith.addi %bits, %bits : tensor<3xi8>
    %new = tensor.bitcast %twice : tensor<3xi8> to tensor<3xui8>
    ml_program.global_store @bytes = %new : tensor<3xui8>
  }
  return %before : tensor<2xf32>
}

// A cache that grows along an inner axis. The first call chooses its batch.
// RUN: run-exactly %t.mtl1 --function step --input 1x2x2x4xf32=1,1,1,1,2,2,2,2,3,3,3,3,4,4,4,4 \
// RUN:   --expect 1x2xf32=20,100 --then '--function step --input 1x2x1x4xf32=5,5,5,5,6,6,6,6 --expect 1x2xf32=120,244' \
// RUN:   --then '--function first_column --expect 1x2x3xf32=1,4,25,9,16,36' \
// RUN:   --then '--function step --input 1x2x5000x4xf32=1 --repeat 2 --expect 1x2xf32=40120,40244' \
// RUN:   --then '--function forget --input index=1 --expect index=10003' \
// RUN:   --then '--function step --input 1x2x1x4xf32=2 --expect 1x2xf32=20,52' \
// RUN:   --then '--reset --function step --input 3x2x1x4xf32=1 --repeat 2 --expect 3x2xf32=8'
// RUN: not mtlc run %t.mtl1 --function step --input 1x2x1x4xf32=1 --then '--function step --input 2x2x1x4xf32=1' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BATCH
// BATCH: error: call 2: function `step` stopped: {{.*}} the tensors to concatenate differ in size

// The dispatch that computes the new rows writes them, and no call copies the old ones.
// RUN: mtlc run %t.mtl1 --function step --input 1x2x1x4xf32=1 --repeat 4 --statistics 2>&1 \
// RUN:   | FileCheck %s --check-prefix=STEP
// STEP-COUNT-3: step: dispatches 2, waits 1, bytes to the device 32, to the host 8, copied 0;

// A benchmark's calls leave no trace in the state.
// RUN: mtlc run %t.mtl1 --function step --input 1x2x1x4xf32=1 --repeat 3 --expect 1x2xf32=12 \
// RUN:   --benchmark --benchmark-time 0.01

ml_program.global private mutable @cache : tensor<?x2x?x4xf32>

func.func @step(%x: tensor<?x2x?x4xf32>) -> tensor<?x2xf32> {
  %c0 = arith.constant 0 : index
  %old = ml_program.global_load @cache : tensor<?x2x?x4xf32>
  %rows = arith.mulf %x, %x : tensor<?x2x?x4xf32>
  %new = tensor.concat dim(2) %old, %rows : (tensor<?x2x?x4xf32>, tensor<?x2x?x4xf32>) -> tensor<?x2x?x4xf32>
  ml_program.global_store @cache = %new : tensor<?x2x?x4xf32>
  %batch = tensor.dim %x, %c0 : tensor<?x2x?x4xf32>
  %zeros = tensor.empty(%batch) : tensor<?x2xf32>
  %sums = linalg.reduce { arith.addf } ins(%new : tensor<?x2x?x4xf32>) outs(%zeros : tensor<?x2xf32>) dimensions = [2, 3]
  return %sums : tensor<?x2xf32>
}

func.func @first_column() -> tensor<1x2x3xf32> {
  %cache = ml_program.global_load @cache : tensor<?x2x?x4xf32>
  %column = tensor.extract_slice %cache[0, 0, 0, 0] [1, 2, 3, 1] [1, 1, 1, 1] : tensor<?x2x?x4xf32> to tensor<1x2x3xf32>
  return %column : tensor<1x2x3xf32>
}

func.func @forget(%kept: index) -> index {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %old = ml_program.global_load @cache : tensor<?x2x?x4xf32>
  %batch = tensor.dim %old, %c0 : tensor<?x2x?x4xf32>
  %length = tensor.dim %old, %c2 : tensor<?x2x?x4xf32>
  %new = tensor.extract_slice %old[0, 0, 0, 0] [%batch, 2, %kept, 4] [1, 1, 1, 1] : tensor<?x2x?x4xf32> to tensor<?x2x?x4xf32>
  ml_program.global_store @cache = %new : tensor<?x2x?x4xf32>
  return %length : index
}

// A ring whose position is state too: the host knows it without waiting, and the row that leaves
// is read before it is overwritten.
// RUN: run-exactly %t.mtl1 --function ring --input 4xi32=5 --repeat 3 --expect 4xi32=14 \
// RUN:   --then '--function ring --input 4xi32=1 --expect 4xi32=6' --then '--function ring --input 4xi32=0 --repeat 3 --expect 4xi32=1'
// RUN: mtlc run %t.mtl1 --function ring --input 4xi32=5 --repeat 3 --statistics 2>&1 | FileCheck %s --check-prefix=RING
// RING-COUNT-2: ring: dispatches {{[0-9]}}, waits 1, bytes to the device 16, to the host 20, copied 0;

ml_program.global private mutable @rows(dense<9> : tensor<3x4xi32>) : tensor<3x4xi32>
ml_program.global private mutable @position(dense<0> : tensor<i32>) : tensor<i32>

func.func @ring(%x: tensor<4xi32>) -> tensor<4xi32> {
  %one = arith.constant dense<1> : tensor<i32>
  %three = arith.constant dense<3> : tensor<i32>
  %position = ml_program.global_load @position : tensor<i32>
  %number = tensor.extract %position[] : tensor<i32>
  %at = arith.index_cast %number : i32 to index
  %old = ml_program.global_load @rows : tensor<3x4xi32>
  %oldest = tensor.extract_slice %old[%at, 0] [1, 4] [1, 1] : tensor<3x4xi32> to tensor<4xi32>
  %new = tensor.insert_slice %x into %old[%at, 0] [1, 4] [1, 1] : tensor<4xi32> into tensor<3x4xi32>
  ml_program.global_store @rows = %new : tensor<3x4xi32>
  %next = arith.addi %position, %one : tensor<i32>
  %wrapped = arith.remui %next, %three : tensor<i32>
  ml_program.global_store @position = %wrapped : tensor<i32>
  %newest = tensor.extract_slice %new[%at, 0] [1, 4] [1, 1] : tensor<3x4xi32> to tensor<4xi32>
  %sum = arith.addi %oldest, %newest : tensor<4xi32>
  return %sum : tensor<4xi32>
}

// The IR can be compiled again.
// RUN: mtlc compile %s -o %t.again.mtl1 --metallib=never --emit ir=%t.mlir
// RUN: mtlc run %t.mlir --kernel add --function add --input 2xf32=1,2 --input index=3 --repeat 2 --expect 2xf32=3,6

// An assertion about a small argument stops the call before the update, so the state is not lost.
// RUN: run-exactly %t.mtl1 --function guarded --input 1xf32=3 --then '--function guarded --input 1xf32=4' \
// RUN:   --then '--function peek --expect i64=7 --expect 3xi8=1,2,3 --expect 2xf32=0,4'
// RUN: not mtlc run %t.mtl1 --function guarded --input 1xf32=-3 2>&1 | FileCheck %s --check-prefix=GUARDED
// GUARDED: error: function `guarded` stopped: {{.*}}not positive

func.func @guarded(%x: tensor<1xf32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %first = tensor.extract %x[%c0] : tensor<1xf32>
  %is_positive = arith.cmpf ogt, %first, %zero : f32
  cf.assert %is_positive, "not positive"
  %old = ml_program.global_load @total : tensor<2xf32>
  %new = tensor.insert_slice %x into %old[1] [1] [1] : tensor<1xf32> into tensor<2xf32>
  ml_program.global_store @total = %new : tensor<2xf32>
  return
}
