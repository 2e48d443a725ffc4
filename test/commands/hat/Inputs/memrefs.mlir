// Copies `%a` to `%b`, and returns it reversed.
func.func @unsigned(%a: memref<2xui8>, %b: memref<2xui8>, %any: tensor<?xui32>) -> (tensor<2xui8>, tensor<?xui32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  linalg.copy ins(%a : memref<2xui8>) outs(%b : memref<2xui8>)
  %first = memref.load %a[%c0] : memref<2xui8>
  %second = memref.load %a[%c1] : memref<2xui8>
  %reversed = tensor.from_elements %second, %first : tensor<2xui8>
  return %reversed, %any : tensor<2xui8>, tensor<?xui32>
}
