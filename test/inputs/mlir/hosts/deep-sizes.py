# A size that is the product of sixty others gives a manifest that can be read back, even in the
# innermost of the most branches.
# RUN: %python %s %t

import subprocess

from builds import build, enter_scratch_folder

enter_scratch_folder()
wide, flat = f"tensor<{'?x' * 60}i32>", "tensor<?xi32>"
collapse = f"tensor.collapse_shape %a [{list(range(60))}] : {wide} into {flat}"
branches = f"%r0 = {collapse}"
for n in range(40):
    branches = f"""%r{n + 1} = scf.if %c{n} -> {flat} {{
      {branches}
      scf.yield %r{n} : {flat}
    }} else {{ scf.yield %b : {flat} }}"""
conditions = "".join(f", %c{n}: i1" for n in range(40))
build(f"""func.func @f(%a: {wide}, %b: {flat}{conditions}) -> ({flat}, {flat}) {{
  {branches}
  %outer = {collapse}
  return %r40, %outer : {flat}, {flat}
}}""")
inputs = [f"2x{'1x' * 58}3xi32=1,2,3,4,5,6", "1xi32=0", *["i1=1"] * 40]
command = ["mtlc", "run", "out.mtl1", *(f"--input={value}" for value in inputs)]
assert subprocess.check_output(command, text=True) == "6xi32=1,2,3,4,5,6\n" * 2
