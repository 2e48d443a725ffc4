// The algorithm of filter.cl.
#flat = affine_map<(row, column)[width] -> (row * width + column)>
#pixel = affine_map<(group, thread) -> (group * 32 + thread)>
!tile = memref<1444xf32, #gpu.address_space<workgroup>>
!sums = memref<4xf32, #gpu.address_space<private>>
gpu.module @kernels {
  gpu.func @filter(%image: memref<?xf32>, %weights: memref<49xf32>, %result: memref<?xf32>, %w: i32, %h: i32)
      workgroup(%tile: !tile) private(%sums: !sums) kernel attributes {known_block_size = array<i32: 32, 8, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c7 = arith.constant 7 : index
    %c38 = arith.constant 38 : index
    %c256 = arith.constant 256 : index
    %cells = arith.constant 1444 : index
    %zero = arith.constant 0.0 : f32
    %width = arith.index_cast %w : i32 to index
    %height = arith.index_cast %h : i32 to index
    %last_column = arith.subi %width, %c1 : index
    %last_row = arith.subi %height, %c1 : index
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %group_x = gpu.block_id x
    %group_y = gpu.block_id y
    %first = affine.apply #pixel(%y, %x)
    scf.for %cell = %first to %cells step %c256 {
      %down = arith.divui %cell, %c38 : index
      %across = arith.remui %cell, %c38 : index
      %any_row = affine.max affine_map<(group, i) -> (group * 32 + i - 3, 0)>(%group_y, %down)
      %any_column = affine.max affine_map<(group, i) -> (group * 32 + i - 3, 0)>(%group_x, %across)
      %row = arith.minsi %any_row, %last_row : index
      %column = arith.minsi %any_column, %last_column : index
      %at = affine.apply #flat(%row, %column)[%width]
      %value = memref.load %image[%at] : memref<?xf32>
      memref.store %value, %tile[%cell] : !tile
    }
    gpu.barrier

    %column = affine.apply #pixel(%group_x, %x)
    %has_column = arith.cmpi slt, %column, %width : index
    scf.if %has_column {
      scf.for %p = %c0 to %c4 step %c1 {
        memref.store %zero, %sums[%p] : !sums
      }
      scf.for %i = %c0 to %c7 step %c1 {
        scf.for %j = %c0 to %c7 step %c1 {
          %tap = affine.apply #flat(%i, %j)[%c7]
          %weight = memref.load %weights[%tap] : memref<49xf32>
          scf.for %p = %c0 to %c4 step %c1 {
            %cell = affine.apply affine_map<(y, p, i, x, j) -> ((y * 4 + p + i) * 38 + x + j)>(%y, %p, %i, %x, %j)
            %value = memref.load %tile[%cell] : !tile
            %sum = memref.load %sums[%p] : !sums
            %more = math.fma %weight, %value, %sum : f32
            memref.store %more, %sums[%p] : !sums
          }
        }
      }
      scf.for %p = %c0 to %c4 step %c1 {
        %row = affine.apply affine_map<(group, y, p) -> (group * 32 + y * 4 + p)>(%group_y, %y, %p)
        %has_row = arith.cmpi slt, %row, %height : index
        scf.if %has_row {
          %at = affine.apply #flat(%row, %column)[%width]
          %sum = memref.load %sums[%p] : !sums
          memref.store %sum, %result[%at] : memref<?xf32>
        }
      }
    }
    gpu.return
  }
}
