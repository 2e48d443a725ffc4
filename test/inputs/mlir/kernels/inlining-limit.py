# Forty helpers that each call the next twice would make a kernel of 2^40 ops.
# RUN: %python %s > %t.mlir
# RUN: exits 1 mtlc compile %t.mlir -o %t.mtl1 --threadgroup-size 1 2>&1 | FileCheck %s
# CHECK: .mlir:1:1: error: this function has over 1000000 ops once its calls are inlined

print("func.func @k() attributes {gpu.kernel} { call @h0() : () -> () return }")
for level in range(40):
    calls = f"call @h{level + 1}() : () -> () " * 2
    print(f"func.func private @h{level}() {{ {calls} return }}")
print("func.func private @h40() { gpu.barrier return }")
