// The algorithm of scan.cl.
!numbers = memref<?xvector<4xi32>>
!sums = memref<2x256xi32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @scan(%numbers: !numbers, %result: !numbers) workgroup(%sums: !sums)
      kernel attributes {known_block_size = array<i32: 256, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %thread = gpu.thread_id x
    %at = gpu.global_id x
    %four = memref.load %numbers[%at] : !numbers
    %x = vector.extract %four[0] : i32 from vector<4xi32>
    %second = vector.extract %four[1] : i32 from vector<4xi32>
    %third = vector.extract %four[2] : i32 from vector<4xi32>
    %fourth = vector.extract %four[3] : i32 from vector<4xi32>
    %y = arith.addi %x, %second : i32
    %z = arith.addi %y, %third : i32
    %w = arith.addi %z, %fourth : i32
    %total = scf.for %step = %c0 to %c8 step %c1 iter_args(%sum = %w) -> i32 {
      %side = arith.andi %step, %c1 : index
      %gap = arith.shli %c1, %step : index
      memref.store %sum, %sums[%side, %thread] : !sums
      gpu.barrier
      %reaches = arith.cmpi uge, %thread, %gap : index
      %next = scf.if %reaches -> i32 {
        %other = arith.subi %thread, %gap : index
        %earlier = memref.load %sums[%side, %other] : !sums
        %more = arith.addi %sum, %earlier : i32
        scf.yield %more : i32
      } else {
        scf.yield %sum : i32
      }
      scf.yield %next : i32
    }
    %before = arith.subi %total, %w : i32
    %offset = vector.broadcast %before : i32 to vector<4xi32>
    %own = vector.from_elements %x, %y, %z, %w : vector<4xi32>
    %scanned = arith.addi %own, %offset : vector<4xi32>
    memref.store %scanned, %result[%at] : !numbers
    gpu.return
  }
}
