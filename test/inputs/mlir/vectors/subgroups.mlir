// Shuffles and reductions across a SIMD group treat each lane of a vector on its own, in
// helpers too.
//
// RUN: run-exactly %s --threadgroups 1 --input 2x2xi32=0 \
// RUN:   --expect 0=2x2xi32=1,101,496,3696

module attributes {gpu.container_module} {
  gpu.module @kernels {
    func.func @total(%v: vector<2xi32>) -> vector<2xi32> {
      %sums = gpu.subgroup_reduce add %v : (vector<2xi32>) -> vector<2xi32>
      return %sums : vector<2xi32>
    }

    gpu.func @exchange(%out: memref<2x2xi32>) kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %one = arith.constant 1 : i32
      %width = arith.constant 32 : i32
      %offsets = arith.constant dense<[0, 100]> : vector<2xi32>
      %thread = gpu.thread_id x
      %id = arith.index_cast %thread : index to i32
      %ids = vector.broadcast %id : i32 to vector<2xi32>
      %own = arith.addi %ids, %offsets : vector<2xi32>
      %neighbour, %valid = gpu.shuffle xor %own, %one, %width : vector<2xi32>
      %sums = func.call @total(%own) : (vector<2xi32>) -> vector<2xi32>
      %first = arith.cmpi eq, %thread, %c0 : index
      %report = arith.andi %first, %valid : i1
      scf.if %report {
        vector.store %neighbour, %out[%c0, %c0] : memref<2x2xi32>, vector<2xi32>
        vector.store %sums, %out[%c1, %c0] : memref<2x2xi32>, vector<2xi32>
      }
      gpu.return
    }
  }
}
