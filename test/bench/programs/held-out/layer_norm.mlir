// Layer normalisation: each row's mean and variance, then a scale and a shift for each column.
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>
func.func @layer_norm(%x: tensor<16384x768xf32>, %scale: tensor<768xf32>, %shift: tensor<768xf32>) -> tensor<16384x768xf32> {
  %zero = arith.constant 0.0 : f32
  %count = arith.constant 768.0 : f32
  %epsilon = arith.constant 1.0e-5 : f32
  %rows = tensor.empty() : tensor<16384xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%rows : tensor<16384xf32>) -> tensor<16384xf32>
  %sums = linalg.reduce { arith.addf } ins(%x : tensor<16384x768xf32>)
                        outs(%zeros : tensor<16384xf32>) dimensions = [1]
  %squares = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x, %sums : tensor<16384x768xf32>, tensor<16384xf32>) outs(%zeros : tensor<16384xf32>) {
  ^bb0(%in: f32, %sum: f32, %total: f32):
    %mean = arith.divf %sum, %count : f32
    %centred = arith.subf %in, %mean : f32
    %square = arith.mulf %centred, %centred : f32
    %next = arith.addf %total, %square : f32
    linalg.yield %next : f32
  } -> tensor<16384xf32>
  %empty = tensor.empty() : tensor<16384x768xf32>
  %y = linalg.generic {indexing_maps = [#all, #row, #row, #column, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x, %sums, %squares, %scale, %shift
          : tensor<16384x768xf32>, tensor<16384xf32>, tensor<16384xf32>, tensor<768xf32>, tensor<768xf32>)
      outs(%empty : tensor<16384x768xf32>) {
  ^bb0(%in: f32, %sum: f32, %square: f32, %factor: f32, %offset: f32, %out: f32):
    %mean = arith.divf %sum, %count : f32
    %variance = arith.divf %square, %count : f32
    %padded = arith.addf %variance, %epsilon : f32
    %inverse = math.rsqrt %padded : f32
    %centred = arith.subf %in, %mean : f32
    %normal = arith.mulf %centred, %inverse : f32
    %scaled = arith.mulf %normal, %factor : f32
    %shifted = arith.addf %scaled, %offset : f32
    linalg.yield %shifted : f32
  } -> tensor<16384x768xf32>
  return %y : tensor<16384x768xf32>
}
