"""Chats with SmolLM2: python chat.py FOLDER [LIMIT], after export_chat_model.py."""

import sys
from pathlib import Path

from tokenizers import Tokenizer, decoders

import mtlc

folder = Path(sys.argv[1])
limit = int(sys.argv[2]) if len(sys.argv) > 2 else 256
tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
end = tokenizer.token_to_id("<|im_end|>")
# The caches stay on the device, so each call takes only the new tokens.
model = mtlc.compile(folder / "decoder.onnx", state="past.*=present.*")

text = "<|im_start|>system\nYou are a helpful assistant.<|im_end|>\n"
print("> ", end="", flush=True)
for line in sys.stdin:
    text += f"<|im_start|>user\n{line.strip()}<|im_end|>\n<|im_start|>assistant\n"
    logits = model([tokenizer.encode(text).ids])
    stream = decoders.DecodeStream(skip_special_tokens=True)
    for _ in range(limit):
        token = int(logits[0, -1].argmax())
        if token == end:
            break
        print(stream.step(tokenizer, token) or "", end="", flush=True)
        logits = model([[token]])
    text = "<|im_end|>\n"
    print("\n> ", end="", flush=True)
print()
