// Products and reductions of arrays that are too large to write out, for `mtlc doctor --self-test`.
// Every sum is of small integers, so it is exact in any order. NumPy gave the checksums.

// RUN: mtlc compile %s -o %t.mtl1
// DEFINE: %{run} = run-exactly %t.mtl1 --function
// RUN: %{run} product --input index=64 --input index=64 --input index=64 --expect i32=452380
// RUN: %{run} product --input index=37 --input index=53 --input index=29 --expect i32=102688
// RUN: %{run} product --input index=130 --input index=70 --input index=1 --expect i32=17710
// RUN: %{run} sums --input index=300 --input index=1000 --expect i32=512928 --expect i32=512316

#each = affine_map<(i, j) -> (i, j)>

// Element [i, j] is (i * a + j * b + i * j) % 7 - 3.
func.func private @pattern(%rows: index, %columns: index, %a: index, %b: index) -> tensor<?x?xf32> {
  %three = arith.constant 3 : index
  %seven = arith.constant 7 : index
  %all = tensor.generate %rows, %columns {
  ^bb0(%i: index, %j: index):
    %aj = arith.addi %a, %j : index
    %first = arith.muli %i, %aj : index
    %second = arith.muli %j, %b : index
    %sum = arith.addi %first, %second : index
    %rest = arith.remui %sum, %seven : index
    %centred = arith.subi %rest, %three : index
    %integer = arith.index_cast %centred : index to i32
    %element = arith.sitofp %integer : i32 to f32
    tensor.yield %element : f32
  } : tensor<?x?xf32>
  return %all : tensor<?x?xf32>
}

func.func private @zeros(%rows: index, %columns: index) -> tensor<?x?xf32> {
  %zero = arith.constant 0.0 : f32
  %all = tensor.splat %zero[%rows, %columns] : tensor<?x?xf32>
  return %all : tensor<?x?xf32>
}

// The sum of x[i, j] * (1 + (3 * i + 5 * j) % 11).
func.func private @checksum(%x: tensor<?x?xf32>) -> tensor<i32> {
  %zero = arith.constant dense<0> : tensor<i32>
  %sum = linalg.generic {indexing_maps = [#each, affine_map<(i, j) -> ()>],
                         iterator_types = ["reduction", "reduction"]}
      ins(%x : tensor<?x?xf32>) outs(%zero : tensor<i32>) {
  ^bb0(%element: f32, %before: i32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %place = affine.apply affine_map<(i, j) -> (1 + (3 * i + 5 * j) mod 11)>(%i, %j)
    %weight = arith.index_cast %place : index to i32
    %integer = arith.fptosi %element : f32 to i32
    %term = arith.muli %integer, %weight : i32
    %after = arith.addi %before, %term : i32
    linalg.yield %after : i32
  } -> tensor<i32>
  return %sum : tensor<i32>
}

func.func @product(%m: index, %k: index, %n: index) -> tensor<i32> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %a = call @pattern(%m, %k, %c1, %c2) : (index, index, index, index) -> tensor<?x?xf32>
  %b = call @pattern(%k, %n, %c3, %c1) : (index, index, index, index) -> tensor<?x?xf32>
  %zeros = call @zeros(%m, %n) : (index, index) -> tensor<?x?xf32>
  %c = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%zeros : tensor<?x?xf32>) -> tensor<?x?xf32>
  %sum = call @checksum(%c) : (tensor<?x?xf32>) -> tensor<i32>
  return %sum : tensor<i32>
}

// The checksums of the sums of the rows, as a column, and of the sums of the columns, as a row.
func.func @sums(%m: index, %n: index) -> (tensor<i32>, tensor<i32>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %x = call @pattern(%m, %n, %c1, %c2) : (index, index, index, index) -> tensor<?x?xf32>
  %m_zeros = tensor.splat %zero[%m] : tensor<?xf32>
  %n_zeros = tensor.splat %zero[%n] : tensor<?xf32>
  %rows = linalg.reduce { arith.addf } ins(%x : tensor<?x?xf32>) outs(%m_zeros : tensor<?xf32>) dimensions = [1]
  %columns = linalg.reduce { arith.addf } ins(%x : tensor<?x?xf32>) outs(%n_zeros : tensor<?xf32>) dimensions = [0]
  %column = tensor.expand_shape %rows [[0, 1]] output_shape [%m, %c1] : tensor<?xf32> into tensor<?x?xf32>
  %row = tensor.expand_shape %columns [[0, 1]] output_shape [%c1, %n] : tensor<?xf32> into tensor<?x?xf32>
  %first = call @checksum(%column) : (tensor<?x?xf32>) -> tensor<i32>
  %second = call @checksum(%row) : (tensor<?x?xf32>) -> tensor<i32>
  return %first, %second : tensor<i32>, tensor<i32>
}
