// RUN: mtlc-opt %s --split-input-file --verify-diagnostics --mtlc-module-pipeline

!m = tensor<64x64xf32>
func.func @unknown(%a: !m) -> !m {
  // expected-error @+1 {{in `mtlc.schedule`, `team` is no parameter of the `contraction` schedule; it has simdgroup_matrix, stream, tile_m, tile_n, block_m, block_n, slices, tile_k, split}}
  %r = linalg.matmul {mtlc.schedule = {team = 32}} ins(%a, %a : !m, !m) outs(%a : !m) -> !m
  return %r : !m
}

// -----

!m = tensor<64x64xf32>
func.func @not_a_power(%a: !m) -> !m {
  // expected-error @+1 {{in `mtlc.schedule`, `tile_m` must be a power of two from 8 to 256}}
  %r = linalg.matmul {mtlc.schedule = {tile_m = 48}} ins(%a, %a : !m, !m) outs(%a : !m) -> !m
  return %r : !m
}

// -----

!m = tensor<64x64xf32>
func.func @too_many_threads(%a: !m) -> !m {
  // expected-error @+1 {{the parameters ask for 2048 threads, and Metal's limit is 1024}}
  %r = linalg.matmul {mtlc.schedule = {tile_m = 256, tile_n = 128, block_m = 4, block_n = 4}}
      ins(%a, %a : !m, !m) outs(%a : !m) -> !m
  return %r : !m
}

// -----

!m = tensor<64x64xi32>
func.func @no_matrices(%a: !m) -> !m {
  // expected-error @+1 {{`simdgroup_matrix` is not possible for this target or element type}}
  %r = linalg.matmul {mtlc.schedule = {simdgroup_matrix = 1}} ins(%a, %a : !m, !m) outs(%a : !m) -> !m
  return %r : !m
}
