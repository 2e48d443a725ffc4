# Launch plans and small weights come back from the cache. Large weights never go into it.
# RUN: %python %s %t

from pathlib import Path

from builds import build, enter_scratch_folder, rebuild

enter_scratch_folder()


def model(count: int, word: str) -> str:
    ty = f"tensor<{count}xf32>"
    return f"""func.func @add(%x: {ty}, %n: index) -> ({ty}, f32) {{
      %w = arith.constant dense<"0x00000000{word * (count - 1)}"> : {ty}
      %y = arith.addf %x, %w : {ty}
      %picked = tensor.extract %y[%n] : {ty}
      %tenth = arith.constant -0.1 : f32
      %scaled = arith.mulf %picked, %tenth : f32
      return %y, %scaled : {ty}, f32
    }}"""


build(model(100, "0000803F"))
small = rebuild(model(100, "0000803F"))
assert not small.parsed and ".safetensors" in small.files

build(model(1 << 19, "0000803F"))
retrained = rebuild(model(1 << 19, "00000040"))
assert retrained.compiled == 0 and len(retrained.files[".safetensors"]) > 2 << 20
assert sum(file.stat().st_size for file in Path("cache/compiler").iterdir()) < 100_000
