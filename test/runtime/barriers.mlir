// Independent dispatches have no barrier between them, though each may record a failed check in
// the same word. The one that reads their results has one before it.

// DEFINE: %{call} = %s --function=lookups --input 4xf32=1,2,3,4 --input 3xi32=3,0,1
// RUN: env MTLC_LOG=1 mtlc run %{call} --input 2xi32=2,2 --device=cpu 2>&1 | FileCheck %s
// RUN: run-everywhere %{call} --input 2xi32=2,2 --expect 3xf32=4,1,2 --expect 2xf32=3,3 \
// RUN:   --expect 3x2xf32=7,7,4,4,5,5

// CHECK:      dispatching
// CHECK-NEXT: a barrier comes before that dispatch
// CHECK-NEXT: dispatching
// CHECK-NEXT: dispatching
// CHECK-NEXT: a barrier comes before that dispatch

// Timed calls fill no buffer with poison, which would give each dispatch a barrier. Only the first
// call does, and that is not timed.
// RUN: %if vulkan %{ env MTLC_LOG=1 mtlc run %{call} --input 2xi32=2,2 --device=vulkan --gpu-family=mac2 \
// RUN:   --benchmark --benchmark-time=0.001 2>&1 | tail -n 8 | FileCheck %s --check-prefix=TIMED %}
// TIMED:      dispatching `lookups_dispatch_0`
// TIMED-NEXT: dispatching `lookups_dispatch_1`

// The first failure is the one that is named, in whatever order they run.
// RUN: not mtlc run %s --function=lookups --input 4xf32=1,2,3,4 --input 3xi32=9,0,1 \
// RUN:   --input 2xi32=9,9 --cpu-mode=harsh 2>&1 | FileCheck %s --check-prefix=FIRST

#same = affine_map<(i) -> (i)>

func.func @lookups(%table: tensor<4xf32>, %a: tensor<3xi32>, %b: tensor<2xi32>)
    -> (tensor<3xf32>, tensor<2xf32>, tensor<3x2xf32>) {
  %e3 = tensor.empty() : tensor<3xf32>
  %x = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
      ins(%a : tensor<3xi32>) outs(%e3 : tensor<3xf32>) {
  ^bb0(%at: i32, %out: f32):
    %i = arith.index_cast %at : i32 to index
    // FIRST: barriers.mlir:[[@LINE+1]]
    %v = tensor.extract %table[%i] : tensor<4xf32>
    linalg.yield %v : f32
  } -> tensor<3xf32>
  %e2 = tensor.empty() : tensor<2xf32>
  %y = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
      ins(%b : tensor<2xi32>) outs(%e2 : tensor<2xf32>) {
  ^bb0(%at: i32, %out: f32):
    %i = arith.index_cast %at : i32 to index
    %v = tensor.extract %table[%i] : tensor<4xf32>
    linalg.yield %v : f32
  } -> tensor<2xf32>
  %e = tensor.empty() : tensor<3x2xf32>
  %sum = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%x, %y : tensor<3xf32>, tensor<2xf32>) outs(%e : tensor<3x2xf32>) {
  ^bb0(%p: f32, %q: f32, %out: f32):
    %v = arith.addf %p, %q : f32
    linalg.yield %v : f32
  } -> tensor<3x2xf32>
  return %x, %y, %sum : tensor<3xf32>, tensor<2xf32>, tensor<3x2xf32>
}
