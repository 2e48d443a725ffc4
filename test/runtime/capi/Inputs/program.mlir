// What calls.c runs.

// Adds `factor * in` to the rows of `out`, one threadgroup to a row.
func.func @"axpy.rows"(%factor: f32, %in: memref<?x4xf32>, %out: memref<?x4xf32>)
    attributes {gpu.kernel, known_block_size = array<i32: 4, 1, 1>} {
  %row = gpu.block_id x
  %i = gpu.thread_id x
  %x = memref.load %in[%row, %i] : memref<?x4xf32>
  %y = memref.load %out[%row, %i] : memref<?x4xf32>
  %scaled = arith.mulf %x, %factor : f32
  %sum = arith.addf %scaled, %y : f32
  memref.store %sum, %out[%row, %i] : memref<?x4xf32>
  return
}

func.func @new(%low: i32, %high: i32, %out: memref<2xindex>)
    attributes {gpu.kernel, known_block_size = array<i32: 1, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = arith.index_cast %low : i32 to index
  %second = arith.index_cast %high : i32 to index
  memref.store %first, %out[%c0] : memref<2xindex>
  memref.store %second, %out[%c1] : memref<2xindex>
  return
}

// The first `n` elements of `x`, doubled, and element `n` of a table of weights.
func.func @head(%x: tensor<?xi32>, %n: index) -> (tensor<?xi32>, i32) {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?xi32>
  %fits = arith.cmpi sle, %n, %size : index
  cf.assert %fits, "n is too large"
  %part = tensor.extract_slice %x[0] [%n] [1] : tensor<?xi32> to tensor<?xi32>
  %doubled = arith.addi %part, %part : tensor<?xi32>
  %table = arith.constant dense<[
      100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111, 112, 113, 114, 115, 116, 117, 118, 119,
      120, 121, 122, 123, 124, 125, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135, 136, 137, 138, 139,
      140, 141, 142, 143, 144, 145, 146, 147, 148, 149, 150, 151, 152, 153, 154, 155, 156, 157, 158, 159,
      160, 161, 162, 163, 164, 165, 166, 167, 168, 169, 170, 171, 172, 173, 174, 175, 176, 177, 178, 179,
      180, 181, 182, 183, 184, 185, 186, 187, 188, 189, 190, 191, 192, 193, 194, 195, 196, 197, 198, 199
    ]> : tensor<100xi32>
  %entry = tensor.extract %table[%n] : tensor<100xi32>
  return %doubled, %entry : tensor<?xi32>, i32
}
