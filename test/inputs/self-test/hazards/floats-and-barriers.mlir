// Forms of floating-point arithmetic, and a barrier in a small threadgroup, that Macs get wrong.

// DEFINE: %{run} = run-exactly %t.mtl1 --threadgroups 1
// RUN: mtlc compile -q %s -o %t.mtl1

module attributes {gpu.container_module} {
  gpu.module @hazards {
    // Strict math rounds the product, so the difference is 0. Fused, it is 1.
    // RUN: %{run} --function unfused --input 2xf32=4097,16785408 --expect 0=2xf32=0,16785408
    gpu.func @unfused(%x: memref<2xf32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %a = memref.load %x[%c0] : memref<2xf32>
      %b = memref.load %x[%c1] : memref<2xf32>
      %square = arith.mulf %a, %a : f32
      %difference = arith.subf %square, %b : f32
      memref.store %difference, %x[%c0] : memref<2xf32>
      gpu.return
    }

    // For each of these, the product with the reciprocal of 3 is one ULP off.
    // RUN: %{run} --function half_thirds --input 4xf16=5,7,10,14 \
    // RUN:   --expect 0=4xf16=1.6669921875,2.333984375,3.333984375,4.66796875
    gpu.func @half_thirds(%x: memref<4xf16>) kernel attributes {known_block_size = array<i32: 4, 1, 1>} {
      %i = gpu.thread_id x
      %three = arith.constant 3.0 : f16
      %a = memref.load %x[%i] : memref<4xf16>
      %third = arith.divf %a, %three : f16
      memref.store %third, %x[%i] : memref<4xf16>
      gpu.return
    }

    // RUN: %{run} --function half_maximum --input 4xf16=-inf,2,-inf,-3 --expect 0=4xf16=2
    // RUN: %{run} --function half_maximum --input 4xf16=-inf --expect 0=4xf16=-inf
    gpu.func @half_maximum(%x: memref<4xf16>) kernel attributes {known_block_size = array<i32: 4, 1, 1>} {
      %i = gpu.thread_id x
      %a = memref.load %x[%i] : memref<4xf16>
      %most = gpu.subgroup_reduce maxnumf %a : (f16) -> f16
      memref.store %most, %x[%i] : memref<4xf16>
      gpu.return
    }

    // RUN: %{run} --function small_group --input 8xi32=1,2,3,4,5,6,7,8 --expect 0=8xi32=8,7,6,5,4,3,2,1
    gpu.func @small_group(%x: memref<8xi32>) workgroup(%tile: memref<8xi32, #gpu.address_space<workgroup>>)
        kernel attributes {known_block_size = array<i32: 8, 1, 1>} {
      %i = gpu.thread_id x
      %last = arith.constant 7 : index
      %a = memref.load %x[%i] : memref<8xi32>
      memref.store %a, %tile[%i] : memref<8xi32, #gpu.address_space<workgroup>>
      gpu.barrier
      %opposite = arith.subi %last, %i : index
      %b = memref.load %tile[%opposite] : memref<8xi32, #gpu.address_space<workgroup>>
      memref.store %b, %x[%i] : memref<8xi32>
      gpu.return
    }
  }
}
