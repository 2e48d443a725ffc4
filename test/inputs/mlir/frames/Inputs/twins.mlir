// Identical kernels are compiled once, although their certificates differ.

func.func @first(%out: memref<1xindex>, %i: index) attributes {gpu.kernel} {
  memref.store %i, %out[%i] : memref<1xindex>
  return
}

func.func @second(%out: memref<1xindex>, %i: index) attributes {gpu.kernel} {
  memref.store %i, %out[%i] : memref<1xindex>
  return
}
