// Values that C++ or fast math would change.

// RUN: run-everywhere %s --function extremes --threadgroups 1 --input 4xi32=2147483647,0,0,0 \
// RUN:   --input 3xi64=9223372036854775807,0,0 \
// RUN:   --expect 0=4xi32=-2147483648,0,-2147483648,-1073741824 \
// RUN:   --expect 1=3xi64=-9223372036854775808,-9223372036854775808,-4611686018427387904

// RUN: run-everywhere %s --function short_product --threadgroups 1 --input 1xi16=-1 --expect 0=1xi16=1

// RUN: mtlc run %s --function specials --threadgroups 1 --cpu-mode harsh \
// RUN:   --input 6xf32=0,-2,nan,nan,50,1.000244140625 | FileCheck %s
// RUN: mtlc run %s --function specials --threadgroups 1 \
// RUN:   --input 6xf32=0,-2,nan,nan,50,1.000244140625 | FileCheck %s
// CHECK: {{nan|NaN}},{{ ?}}-inf,{{ ?}}{{nan|NaN}},{{ ?}}-2{{(\.0)?}},{{ ?}}1{{(\.0)?}},{{ ?}}0{{(\.0)?$}}

// RUN: run-everywhere %s --function poison --threadgroups 1 --input 2xf32=7 --input i1=1 --expect 0=2xf32=0,0

gpu.module @kernels {
  gpu.func @extremes(%words: memref<4xi32>, %longs: memref<3xi64>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %one = arith.constant 1 : i32
    %least = arith.constant -2147483648 : i32
    %most = affine.load %words[0] : memref<4xi32>
    %wrapped = arith.addi %most, %one : i32
    %grew = arith.cmpi sgt, %wrapped, %most : i32
    %flag = arith.extui %grew : i1 to i32
    %half = arith.shrsi %wrapped, %one : i32
    %all = vector.from_elements %wrapped, %flag, %least, %half : vector<4xi32>
    affine.vector_store %all, %words[0] : memref<4xi32>, vector<4xi32>

    %long_one = arith.constant 1 : i64
    %long_least = arith.constant -9223372036854775808 : i64
    %long_most = affine.load %longs[0] : memref<3xi64>
    %long_wrapped = arith.addi %long_most, %long_one : i64
    %long_half = arith.shrsi %long_wrapped, %long_one : i64
    %long_all = vector.from_elements %long_wrapped, %long_least, %long_half : vector<3xi64>
    affine.vector_store %long_all, %longs[0] : memref<3xi64>, vector<3xi64>
    gpu.return
  }

  // C++ would promote two `ushort`s to `int`, in which 65535 * 65535 overflows.
  gpu.func @short_product(%cell: memref<1xi16>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %x = affine.load %cell[0] : memref<1xi16>
    %square = arith.muli %x, %x : i16
    affine.store %square, %cell[0] : memref<1xi16>
    gpu.return
  }

  gpu.func @specials(%data: memref<6xf32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %infinity = arith.constant 0x7F800000 : f32
    %loaded = affine.vector_load %data[0] : memref<6xf32>, vector<6xf32>
    %x:6 = vector.to_elements %loaded : vector<6xf32>
    %0 = arith.mulf %infinity, %x#0 : f32
    %1 = arith.mulf %infinity, %x#1 : f32
    %2 = arith.maximumf %x#2, %x#1 : f32
    %3 = arith.maxnumf %x#3, %x#1 : f32
    %4 = math.tanh %x#4 : f32
    // (1 + 2^-12)^2 rounds to 1 + 2^-11. A fused multiply-add would leave 2^-24.
    %rounded = arith.constant 1.00048828125 : f32
    %square = arith.mulf %x#5, %x#5 : f32
    %5 = arith.subf %square, %rounded : f32
    %all = vector.from_elements %0, %1, %2, %3, %4, %5 : vector<6xf32>
    affine.vector_store %all, %data[0] : memref<6xf32>, vector<6xf32>
    gpu.return
  }

  gpu.func @poison(%data: memref<2xf32>, %take: i1) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %scalar = ub.poison : f32
    %old = affine.load %data[0] : memref<2xf32>
    %chosen = arith.select %take, %scalar, %old : f32
    affine.store %chosen, %data[0] : memref<2xf32>
    %nowhere = ub.poison : memref<2xf32>
    %loaded = affine.load %nowhere[1] : memref<2xf32>
    affine.store %loaded, %data[1] : memref<2xf32>
    gpu.return
  }
}
