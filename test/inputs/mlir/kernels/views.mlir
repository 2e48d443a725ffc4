// Views of memrefs. Element n of the input holds n, so each result names the place that was read.

// DEFINE: %{run} = run-everywhere %s --threadgroups 1 \
// DEFINE:   --input 4x6xi32=0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23

// RUN: %{run} --function subviews --input index=1 --input 2xi32=0 --expect 2=2xi32=9,21
// RUN: %{run} --function shapes --input index=1 --input 5xi32=0 --expect 2=5xi32=17,20,15,11,14
// RUN: %{run} --function metadata --input index=1 --input 7xi32=0 --expect 2=7xi32=7,3,12,2,3,2,13
// RUN: %{run} --function copies --input 3x2xi32=0 --expect 1=3x2xi32=7,13,8,14,9,15

// RUN: run-everywhere %s --function bytes --threadgroups 1 --input 12xi8=1,2,3,4,0,0,-128,63,0,0,0,0 \
// RUN:   --input index=4 --expect 0=12xi8=1,2,3,4,0,0,-128,63,0,0,0,64

// RUN: run-everywhere %s --function slice_of_threadgroup --threadgroups 1 --input 4xf32=1,2,3,4 \
// RUN:   --input index=2 --expect 0=4xf32=5,5,7,7

gpu.module @kernels {
  // Column 3 of rows 1 and 3.
  gpu.func @subviews(%in: memref<?x?xi32>, %one: index, %out: memref<2xi32>) kernel
      attributes {known_block_size = array<i32: 2, 1, 1>} {
    %i = gpu.thread_id x
    %odd = memref.subview %in[%one, 1] [2, 3] [2, 2]
        : memref<?x?xi32> to memref<2x3xi32, strided<[?, 2], offset: ?>>
    %column = memref.subview %odd[0, %one] [2, 1] [1, 1]
        : memref<2x3xi32, strided<[?, 2], offset: ?>> to memref<2xi32, strided<[?], offset: ?>>
    %x = memref.load %column[%i] : memref<2xi32, strided<[?], offset: ?>>
    memref.store %x, %out[%i] : memref<2xi32>
    gpu.return
  }

  gpu.func @shapes(%in: memref<?x?xi32>, %one: index, %out: memref<5xi32>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %rows = arith.addi %one, %c3 : index
    %expanded = memref.expand_shape %in [[0], [1, 2]] output_shape [%rows, %c2, 3]
        : memref<?x?xi32> into memref<?x?x3xi32>
    %0 = affine.load %expanded[2, 1, 2] : memref<?x?x3xi32>

    // The inner dimension has one element, so the outer one gives the stride.
    %column = memref.subview %in[0, 2] [4, %one] [1, 1]
        : memref<?x?xi32> to memref<4x?xi32, strided<[?, 1], offset: 2>>
    %loose = memref.cast %column
        : memref<4x?xi32, strided<[?, 1], offset: 2>> to memref<?x?xi32, strided<[?, ?], offset: ?>>
    %collapsed = memref.collapse_shape %loose [[0, 1]]
        : memref<?x?xi32, strided<[?, ?], offset: ?>> into memref<?xi32, strided<[?], offset: ?>>
    %1 = affine.load %collapsed[3] : memref<?xi32, strided<[?], offset: ?>>

    %transposed = memref.transpose %in (i, j) -> (j, i)
        : memref<?x?xi32> to memref<?x?xi32, strided<[1, ?]>>
    %2 = affine.load %transposed[3, 2] : memref<?x?xi32, strided<[1, ?]>>

    %shape = memref.alloca() : memref<2xindex>
    affine.store %c3, %shape[0] : memref<2xindex>
    %c8 = arith.constant 8 : index
    affine.store %c8, %shape[1] : memref<2xindex>
    %reshaped = memref.reshape %in(%shape) : (memref<?x?xi32>, memref<2xindex>) -> memref<?x?xi32>
    %3 = affine.load %reshaped[1, 3] : memref<?x?xi32>

    // The offset counts from the start of the buffer, not from that of the source view.
    %anew = memref.reinterpret_cast %column to offset: [4], sizes: [3], strides: [5]
        : memref<4x?xi32, strided<[?, 1], offset: 2>> to memref<3xi32, strided<[5], offset: 4>>
    %aligned = memref.assume_alignment %anew, 4 : memref<3xi32, strided<[5], offset: 4>>
    %4 = affine.load %aligned[2] : memref<3xi32, strided<[5], offset: 4>>

    %all = vector.from_elements %0, %1, %2, %3, %4 : vector<5xi32>
    affine.vector_store %all, %out[0] : memref<5xi32>, vector<5xi32>
    gpu.return
  }

  gpu.func @metadata(%in: memref<?x?xi32>, %one: index, %out: memref<7xi32>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %odd = memref.subview %in[%one, 1] [2, 3] [2, 2]
        : memref<?x?xi32> to memref<2x3xi32, strided<[?, 2], offset: ?>>
    %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %odd
        : memref<2x3xi32, strided<[?, 2], offset: ?>> -> memref<i32>, index, index, index, index, index
    %unranked = memref.cast %odd : memref<2x3xi32, strided<[?, 2], offset: ?>> to memref<*xi32>
    %rank = memref.rank %unranked : memref<*xi32>
    %size = memref.dim %unranked, %one : memref<*xi32>
    %fields = vector.from_elements %offset, %sizes#1, %strides#0, %strides#1, %size, %rank
        : vector<6xindex>
    %words = arith.index_cast %fields : vector<6xindex> to vector<6xi32>
    affine.vector_store %words, %out[0] : memref<7xi32>, vector<6xi32>
    %again = memref.reinterpret_cast %base to offset: [%offset], sizes: [7], strides: [1]
        : memref<i32> to memref<7xi32, strided<[1], offset: ?>>
    %x = affine.load %again[6] : memref<7xi32, strided<[1], offset: ?>>
    affine.store %x, %out[6] : memref<7xi32>
    gpu.return
  }

  gpu.func @copies(%in: memref<4x6xi32>, %out: memref<3x2xi32>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %middle = memref.subview %in[1, 1] [2, 3] [1, 1]
        : memref<4x6xi32> to memref<2x3xi32, strided<[6, 1], offset: 7>>
    %padded = memref.alloca() : memref<2x3xi32, strided<[5, 1], offset: 2>>
    memref.copy %middle, %padded
        : memref<2x3xi32, strided<[6, 1], offset: 7>> to memref<2x3xi32, strided<[5, 1], offset: 2>>
    %turned = memref.transpose %out (i, j) -> (j, i) : memref<3x2xi32> to memref<2x3xi32, strided<[1, 2]>>
    memref.copy %padded, %turned
        : memref<2x3xi32, strided<[5, 1], offset: 2>> to memref<2x3xi32, strided<[1, 2]>>
    gpu.return
  }

  // Reads 1.0 from bytes 4 to 7, and writes 2.0 to bytes 8 to 11.
  gpu.func @bytes(%bytes: memref<?xi8>, %four: index) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %floats = memref.view %bytes[%four][] : memref<?xi8> to memref<2xf32>
    %x = affine.load %floats[0] : memref<2xf32>
    %doubled = arith.addf %x, %x : f32
    %tail = memref.view %bytes[%four][] : memref<?xi8> to memref<8xi8>
    %last = memref.view %tail[%four][] : memref<8xi8> to memref<f32>
    memref.store %doubled, %last[] : memref<f32>
    gpu.return
  }

  // A slice of dynamic size stays in threadgroup memory, even when its type forgets that.
  gpu.func @slice_of_threadgroup(%data: memref<4xf32>, %two: index)
      workgroup(%tile: memref<4xf32, #gpu.address_space<workgroup>>) kernel
      attributes {known_block_size = array<i32: 4, 1, 1>} {
    %i = gpu.thread_id x
    %x = memref.load %data[%i] : memref<4xf32>
    memref.store %x, %tile[%i] : memref<4xf32, #gpu.address_space<workgroup>>
    gpu.barrier
    %generic = memref.memory_space_cast %tile
        : memref<4xf32, #gpu.address_space<workgroup>> to memref<4xf32>
    %slice = memref.subview %generic[%two] [%two] [1]
        : memref<4xf32> to memref<?xf32, strided<[1], offset: ?>>
    %j = affine.apply affine_map<()[i] -> (1 - i mod 2)>()[%i]
    %y = memref.load %slice[%j] : memref<?xf32, strided<[1], offset: ?>>
    %sum = arith.addf %x, %y : f32
    memref.store %sum, %data[%i] : memref<4xf32>
    gpu.return
  }
}
