// The algorithm of matmul.cl.
#spread = affine_map<(start, i) -> (start + i * 16)>
#flat = affine_map<(row, column, x)[n] -> (row * n + column + x)>
!left = memref<64x17xf32, #gpu.address_space<workgroup>>
!right = memref<16x64xf32, #gpu.address_space<workgroup>>
!sums = memref<4x4xf32, #gpu.address_space<private>>
!factors = memref<4xf32, #gpu.address_space<private>>
gpu.module @kernels {
  gpu.func @matmul(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>, %size: i32)
      workgroup(%left: !left, %right: !right) private(%sums: !sums, %factors: !factors)
      kernel attributes {known_block_size = array<i32: 16, 16, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c16 = arith.constant 16 : index
    %c64 = arith.constant 64 : index
    %zero = arith.constant 0.0 : f32
    %n = arith.index_cast %size : i32 to index
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %group_x = gpu.block_id x
    %group_y = gpu.block_id y
    %column = arith.muli %group_x, %c64 : index
    %row = arith.muli %group_y, %c64 : index
    scf.for %i = %c0 to %c4 step %c1 {
      scf.for %j = %c0 to %c4 step %c1 {
        memref.store %zero, %sums[%i, %j] : !sums
      }
    }

    scf.for %start = %c0 to %n step %c16 {
      scf.for %i = %c0 to %c4 step %c1 {
        %yi = affine.apply #spread(%y, %i)
        %xi = affine.apply #spread(%x, %i)
        %a_row = arith.addi %row, %yi : index
        %b_row = arith.addi %start, %y : index
        %a_at = affine.apply #flat(%a_row, %start, %x)[%n]
        %b_at = affine.apply #flat(%b_row, %column, %xi)[%n]
        %from_a = memref.load %a[%a_at] : memref<?xf32>
        memref.store %from_a, %left[%yi, %x] : !left
        %from_b = memref.load %b[%b_at] : memref<?xf32>
        memref.store %from_b, %right[%y, %xi] : !right
      }
      gpu.barrier
      scf.for %k = %c0 to %c16 step %c1 {
        scf.for %j = %c0 to %c4 step %c1 {
          %xj = affine.apply #spread(%x, %j)
          %factor = memref.load %right[%k, %xj] : !right
          memref.store %factor, %factors[%j] : !factors
        }
        scf.for %i = %c0 to %c4 step %c1 {
          %yi = affine.apply #spread(%y, %i)
          %factor = memref.load %left[%yi, %k] : !left
          scf.for %j = %c0 to %c4 step %c1 {
            %other = memref.load %factors[%j] : !factors
            %sum = memref.load %sums[%i, %j] : !sums
            %more = math.fma %factor, %other, %sum : f32
            memref.store %more, %sums[%i, %j] : !sums
          }
        }
      }
      gpu.barrier
    }

    scf.for %i = %c0 to %c4 step %c1 {
      scf.for %j = %c0 to %c4 step %c1 {
        %yi = affine.apply #spread(%y, %i)
        %xj = affine.apply #spread(%x, %j)
        %c_row = arith.addi %row, %yi : index
        %at = affine.apply #flat(%c_row, %column, %xj)[%n]
        %sum = memref.load %sums[%i, %j] : !sums
        memref.store %sum, %c[%at] : memref<?xf32>
      }
    }
    gpu.return
  }
}
