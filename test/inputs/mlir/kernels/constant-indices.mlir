// Arithmetic on `index` constants gives what it gives on the same values at run time.
// Both are the answers of 64 bits.
// DEFINE: %{values} = 4xi64=9223372036854775807,1,-1,65536
// RUN: run-exactly %s --threadgroups 1 --input index=-1 --input index=65536 --input 4xi64=9 --input 4xi64=9 \
// RUN:   --expect 2=%{values} --expect 3=%{values}

gpu.module @kernels {
  gpu.func @k(%ones: index, %large: index, %late: memref<4xi64>, %early: memref<4xi64>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %constant_ones = arith.constant -1 : index
    %constant_large = arith.constant 65536 : index
    func.call @compute(%ones, %large, %late) : (index, index, memref<4xi64>) -> ()
    func.call @compute(%constant_ones, %constant_large, %early) : (index, index, memref<4xi64>) -> ()
    gpu.return
  }

  func.func @compute(%ones: index, %large: index, %out: memref<4xi64>) {
    %c1 = arith.constant 1 : index
    %c7 = arith.constant 7 : index
    %half = arith.shrui %ones, %c1 : index
    %rest = arith.remui %ones, %c7 : index
    %square = arith.muli %large, %large : index
    %quotient = arith.divsi %square, %large : index
    %a = arith.index_cast %half : index to i64
    %b = arith.index_cast %rest : index to i64
    %c = arith.index_castui %ones : index to i64
    %d = arith.index_cast %quotient : index to i64
    affine.store %a, %out[0] : memref<4xi64>
    affine.store %b, %out[1] : memref<4xi64>
    affine.store %c, %out[2] : memref<4xi64>
    affine.store %d, %out[3] : memref<4xi64>
    return
  }
}
