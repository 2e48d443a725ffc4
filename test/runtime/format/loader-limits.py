# A kernel at the loader's limits compiles. One binding or constant more is refused at its place.
# DEFINE: %{compile} = mtlc compile %t.mlir -o %t.mtl1 --container iree

# RUN: %python %s 16 64 > %t.mlir && %{compile}
# RUN: %python -m read_mtl1 %t.mtl1 | FileCheck %s --check-prefix=FULL
# FULL:          "constant_count": 64,
# FULL-NEXT:     "binding_flags": [
# FULL-COUNT-16: {{^ *1,?$}}
# FULL-NEXT:     ],

# RUN: %python %s 17 0 > %t.mlir && exits 1 %{compile} 2>&1 | FileCheck %s -DN=17 -DLIMIT=16
# RUN: %python %s 1 65 > %t.mlir && exits 1 %{compile} 2>&1 | FileCheck %s -DN=65 -DLIMIT=64
# CHECK-DAG: .mlir:2:3
# CHECK-DAG: error: {{.*}} [[N]] {{.*}}[[LIMIT]]

import sys

buffers, scalars = map(int, sys.argv[1:])
types = ["memref<4xf32>"] * buffers + ["i32"] * scalars
arguments = ", ".join(f"%a{i}: {ty}" for i, ty in enumerate(types))
print(f"""gpu.module @m {{
  gpu.func @k({arguments}) kernel attributes {{known_block_size = array<i32: 1, 1, 1>}} {{
    gpu.return
  }}
}}""")
