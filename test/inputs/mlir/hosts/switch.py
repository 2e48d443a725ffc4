# A host function's switch of many cases gives a manifest that can be read back.
# RUN: %python %s %t

import subprocess

from builds import build, enter_scratch_folder

enter_scratch_folder()
cases = "".join(
    f"case {n} {{ %v = arith.constant {n * n} : i32\n scf.yield %v : i32 }}\n" for n in range(100)
)
build(f"""func.func @square(%n: index) -> tensor<i32> {{
  %square = scf.index_switch %n -> i32
  {cases}
  default {{ %v = arith.constant -1 : i32\n scf.yield %v : i32 }}
  %result = tensor.splat %square : tensor<i32>
  return %result : tensor<i32>
}}""")
for n, square in [(0, 0), (99, 9801), (100, -1)]:
    command = ["mtlc", "run", "out.mtl1", "--input", f"index={n}"]
    assert subprocess.check_output(command, text=True).strip().endswith(f"={square}")
