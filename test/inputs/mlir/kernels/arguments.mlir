// Scalars of every type, unused arguments, and the hidden constants of memrefs.

// RUN: run-everywhere %s --function scalars --threadgroups 1 --input i1=1 --input i8=-3 \
// RUN:   --input 6xi64=0 --input i16=-300 --input i64=-5000000000 --input i32=99 --input i32=-7 \
// RUN:   --input index=-9 --input f16=1.5 --input bf16=-2.5 --input f32=0.25 --input 3xf32=0 \
// RUN:   --expect 2=6xi64=1,-3,-300,-5000000000,-7,-9 --expect 11=3xf32=1.5,-2.5,0.25

// RUN: run-everywhere %s --function unused --threadgroups 1 --input 1xf16=1 --input 1xi32=2 \
// RUN:   --input 3xi8=3 --input 1xi32=0 --expect 3=1xi32=2 --expect 0=1xf16=1

// RUN: run-everywhere %s --function transpose --threadgroups 2,3 --input 2x3xf32=1,2,3,4,5,6 \
// RUN:   --input f32=10 --input 3x2xf32=0 --expect 2=3x2xf32=10,40,20,50,30,60

// Without the manifest, constants are given as the ABI orders them: the scalar, then offset, sizes
// and strides of the first buffer, then the one size of the second.
// RUN: mtlc compile %s --kernel strided -o %t.mtl1 && rm %t.mtl1.json
// RUN: run-exactly %t.mtl1 --threadgroups 1 --input 10xi32=0,1,2,3,4,5,6,7,8,9 --input 6xi32=0 \
// RUN:   --input i32=100 --input i32=8 --input i32=2 --input i32=1 --input i32=-3 --input i32=2 \
// RUN:   --expect 1=6xi32=108,105,102,109,106,103

// RUN: run-everywhere %s --function degenerate --threadgroups 1 --input 0xf32= --input 4x0xf32= \
// RUN:   --input 1x1xf32=7 --input f32=0 --expect 3=f32=7

// RUN: run-everywhere %s --function vectors --threadgroups 1 --input 2x3xf32=1,2,3,4,5,6 \
// RUN:   --input 2x4xi8=1,2,3,4,5,6,7,8 --expect 0=2x3xf32=1,2,3,2,4,6 \
// RUN:   --expect 1=2x4xi8=25,36,49,64,5,6,7,8

gpu.module @kernels {
  gpu.func @scalars(%flag: i1, %byte: i8, %integers: memref<6xi64>, %short: i16, %long: i64,
                    %unused: i32, %int: i32, %index: index, %half: f16, %brain: bf16, %float: f32,
                    %floats: memref<3xf32>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %0 = arith.extui %flag : i1 to i64
    %1 = arith.extsi %byte : i8 to i64
    %2 = arith.extsi %short : i16 to i64
    %4 = arith.extsi %int : i32 to i64
    %5 = arith.index_cast %index : index to i64
    affine.store %0, %integers[0] : memref<6xi64>
    affine.store %1, %integers[1] : memref<6xi64>
    affine.store %2, %integers[2] : memref<6xi64>
    affine.store %long, %integers[3] : memref<6xi64>
    affine.store %4, %integers[4] : memref<6xi64>
    affine.store %5, %integers[5] : memref<6xi64>
    %6 = arith.extf %half : f16 to f32
    %7 = arith.extf %brain : bf16 to f32
    affine.store %6, %floats[0] : memref<3xf32>
    affine.store %7, %floats[1] : memref<3xf32>
    affine.store %float, %floats[2] : memref<3xf32>
    gpu.return
  }

  gpu.func @unused(%first: memref<1xf16>, %in: memref<1xi32>, %third: memref<?xi8>,
                   %out: memref<1xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    memref.copy %in, %out : memref<1xi32> to memref<1xi32>
    gpu.return
  }

  gpu.func @transpose(%in: memref<?x?xf32>, %factor: f32, %out: memref<?x?xf32>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %i = gpu.block_id x
    %j = gpu.block_id y
    %x = memref.load %in[%i, %j] : memref<?x?xf32>
    %y = arith.mulf %x, %factor : f32
    memref.store %y, %out[%j, %i] : memref<?x?xf32>
    gpu.return
  }

  gpu.func @strided(%in: memref<?x3xi32, strided<[?, ?], offset: ?>>, %bias: i32,
                    %out: memref<?x3xi32>) kernel
      attributes {known_block_size = array<i32: 3, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %j = gpu.thread_id x
    %in_rows = memref.dim %in, %c0 : memref<?x3xi32, strided<[?, ?], offset: ?>>
    %out_rows = memref.dim %out, %c0 : memref<?x3xi32>
    %rows = arith.minsi %in_rows, %out_rows : index
    scf.for %i = %c0 to %rows step %c1 {
      %x = memref.load %in[%i, %j] : memref<?x3xi32, strided<[?, ?], offset: ?>>
      %y = arith.addi %x, %bias : i32
      memref.store %y, %out[%i, %j] : memref<?x3xi32>
    }
    gpu.return
  }

  gpu.func @degenerate(%none: memref<0xf32>, %rows: memref<?x?xf32>, %one: memref<1x1xf32>,
                       %out: memref<f32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %nothing = memref.alloca() : memref<0xf32>
    memref.copy %none, %nothing : memref<0xf32> to memref<0xf32>
    %flat = memref.collapse_shape %rows [[0, 1]] : memref<?x?xf32> into memref<?xf32>
    memref.copy %flat, %nothing : memref<?xf32> to memref<0xf32>
    %scalar = memref.collapse_shape %one [] : memref<1x1xf32> into memref<f32>
    memref.copy %scalar, %out : memref<f32> to memref<f32>
    gpu.return
  }

  // Vectors of three have no padding between them.
  gpu.func @vectors(%triples: memref<?xvector<3xf32>>, %quads: memref<2xvector<4xi8>>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %triple = affine.load %triples[0] : memref<?xvector<3xf32>>
    %doubled = arith.addf %triple, %triple : vector<3xf32>
    affine.store %doubled, %triples[1] : memref<?xvector<3xf32>>
    %quad = affine.load %quads[1] : memref<2xvector<4xi8>>
    %squared = arith.muli %quad, %quad : vector<4xi8>
    affine.store %squared, %quads[0] : memref<2xvector<4xi8>>
    gpu.return
  }
}
