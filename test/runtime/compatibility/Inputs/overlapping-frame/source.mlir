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
