// Tensors that a loop swaps or rotates keep their own places in the arena, though each is read only
// every few rounds.
// RUN: run-everywhere %s --function swapped --input 4xi32=1,2,3,4 --input index=2 --expect 4xi32=22,34,46,58
// RUN: run-everywhere %s --function rotated --input 4xi32=1,2,3,4 --input index=3 --expect 4xi32=23,38,55,74
// RUN: run-everywhere %s --function rotated --input 4xi32=1,2,3,4 --input index=4 --expect 4xi32=34,50,68,88

func.func @swapped(%x: tensor<4xi32>, %n: index) -> tensor<4xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k = arith.constant dense<10> : tensor<4xi32>
  %a = arith.addi %x, %k : tensor<4xi32>
  %b = arith.muli %x, %k : tensor<4xi32>
  %c = arith.muli %x, %x : tensor<4xi32>
  %r:4 = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x, %p = %a, %q = %b, %t = %c)
      -> (tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>) {
    %u = arith.addi %s, %p : tensor<4xi32>
    scf.yield %u, %q, %p, %t : tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>
  }
  return %r#0 : tensor<4xi32>
}

// With dynamic sizes, the places are slots.
func.func @rotated(%x: tensor<?xi32>, %n: index) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ten = arith.constant 10 : i32
  %size = tensor.dim %x, %c0 : tensor<?xi32>
  %k = tensor.splat %ten[%size] : tensor<?xi32>
  %a = arith.addi %x, %k : tensor<?xi32>
  %b = arith.muli %x, %k : tensor<?xi32>
  %c = arith.muli %x, %x : tensor<?xi32>
  %r:4 = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x, %p = %a, %q = %b, %t = %c)
      -> (tensor<?xi32>, tensor<?xi32>, tensor<?xi32>, tensor<?xi32>) {
    %u = arith.addi %s, %p : tensor<?xi32>
    scf.yield %u, %q, %t, %p : tensor<?xi32>, tensor<?xi32>, tensor<?xi32>, tensor<?xi32>
  }
  return %r#0 : tensor<?xi32>
}
