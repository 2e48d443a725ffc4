// The algorithm of forces.cl.
!bodies = memref<?xvector<4xf32>>
!tile = memref<256xvector<4xf32>, #gpu.address_space<workgroup>>
gpu.module @kernels {
  func.func @pull(%position: vector<3xf32>, %other: vector<4xf32>, %sum: vector<3xf32>) -> vector<3xf32> {
    %softening = arith.constant 0.01 : f32
    %there = vector.shuffle %other, %other [0, 1, 2] : vector<4xf32>, vector<4xf32>
    %mass = vector.extract %other[3] : f32 from vector<4xf32>
    %way = arith.subf %there, %position : vector<3xf32>
    %x = vector.extract %way[0] : f32 from vector<3xf32>
    %y = vector.extract %way[1] : f32 from vector<3xf32>
    %z = vector.extract %way[2] : f32 from vector<3xf32>
    %with_x = math.fma %x, %x, %softening : f32
    %with_y = math.fma %y, %y, %with_x : f32
    %square = math.fma %z, %z, %with_y : f32
    %inverse = math.rsqrt %square fastmath<fast> : f32
    %once = arith.mulf %mass, %inverse : f32
    %twice = arith.mulf %once, %inverse : f32
    %thrice = arith.mulf %twice, %inverse : f32
    %scale = vector.broadcast %thrice : f32 to vector<3xf32>
    %more = math.fma %way, %scale, %sum : vector<3xf32>
    return %more : vector<3xf32>
  }

  gpu.func @forces(%bodies: !bodies, %result: !bodies, %size: i32) workgroup(%tile: !tile)
      kernel attributes {known_block_size = array<i32: 256, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c256 = arith.constant 256 : index
    %zero = arith.constant dense<0.0> : vector<3xf32>
    %count = arith.index_cast %size : i32 to index
    %thread = gpu.thread_id x
    %body = gpu.global_id x
    %own = memref.load %bodies[%body] : !bodies
    %position = vector.shuffle %own, %own [0, 1, 2] : vector<4xf32>, vector<4xf32>
    %total = scf.for %start = %c0 to %count step %c256 iter_args(%before = %zero) -> vector<3xf32> {
      %at = arith.addi %start, %thread : index
      %fetched = memref.load %bodies[%at] : !bodies
      memref.store %fetched, %tile[%thread] : !tile
      gpu.barrier
      %after = scf.for %i = %c0 to %c256 step %c1 iter_args(%sum = %before) -> vector<3xf32> {
        %other = memref.load %tile[%i] : !tile
        %more = func.call @pull(%position, %other, %sum) : (vector<3xf32>, vector<4xf32>, vector<3xf32>) -> vector<3xf32>
        scf.yield %more : vector<3xf32>
      }
      gpu.barrier
      scf.yield %after : vector<3xf32>
    }
    %padded = vector.shuffle %total, %zero [0, 1, 2, 3] : vector<3xf32>, vector<3xf32>
    memref.store %padded, %result[%body] : !bodies
    gpu.return
  }
}
