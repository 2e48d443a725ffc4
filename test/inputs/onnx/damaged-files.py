# No prefix of a model compiles, and no change to one ends in anything but a result or a clear error.
# REQUIRES: onnx
# RUN: %python %s %t

import random
import subprocess
from pathlib import Path

from builds import enter_scratch_folder
from fuzz.onnx_seeds import models
from onnx_models import refused

enter_scratch_folder()
path = Path("model.onnx")

for contents, message in [
    (b"", "the file is empty"),
    (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "git lfs pull"),
    (b"<!DOCTYPE html>\n<html>", "this is text, not an ONNX model"),
    (b"PK\x03\x04\x00\x00", "torch.onnx.export"),
    (b"\x14\x00\x00\x00ORTM\x00", "onnxruntime's own format"),
]:
    path.write_bytes(contents)
    refused(path, "model.onnx: error: ", message)

chance = random.Random(0)
for whole in models():
    for length in chance.sample(range(1, len(whole)), 8):
        path.write_bytes(whole[:length])
        refused(path, "model.onnx: error: ")
    for _ in range(30):
        altered = bytearray(whole)
        for place in chance.choices(range(len(whole)), k=chance.randint(1, 2)):
            altered[place] = chance.choice([altered[place] ^ 1 << chance.randrange(8), 0, 1, 0x7F])
        path.write_bytes(altered)
        done = subprocess.run(["mtlc", "compile", "-q", path], capture_output=True, text=True)
        is_refused = done.returncode == 1 and done.stderr.startswith("model.onnx: error: ")
        assert done.returncode == 0 or is_refused, (altered.hex(), done.stderr)
