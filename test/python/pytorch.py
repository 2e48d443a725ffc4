# The examples that need PyTorch, and its tensors in both directions. All share one start of it.
# REQUIRES: pytorch
# RUN: rm -rf %t && mkdir %t && cd %t && env OMP_NUM_THREADS=1 %pytorch %s %root/docs/examples
import runpy
import subprocess
import sys
from pathlib import Path
from unittest import TestCase

import tokenizers
import torch
import transformers

import mtlc

raises = TestCase().assertRaisesRegex
examples = Path(sys.argv[1])
runpy.run_path(str(examples / "pytorch_module.py"))


class Pair(torch.nn.Module):
    def forward(self, x, scale):
        return x * scale, x


x, scale = torch.tensor([[1.5, 2], [-3, 4]]).bfloat16(), torch.tensor([2.0, 4]).bfloat16()
pair = mtlc.compile(Pair().eval(), example_inputs={"x": x, "scale": scale})
for given in [x, x.T, x.clone().requires_grad_(), torch._neg_view(x), x.float()]:
    for on_device in [False, True]:
        product = torch.from_dlpack(pair(given, scale=scale, on_device=on_device)[0])
        assert product.dtype == torch.bfloat16 and torch.equal(
            product.float(), (given * scale).float()
        )
with raises(mtlc.ArgumentError, "would change as bfloat16"):
    pair(x.float() + 0.001, scale)
with raises(mtlc.CompileError, "needs example inputs"):
    mtlc.compile(Pair())
assert [it.name for it in pair.main.parameters] == ["x", "scale"]


class Mixed(torch.nn.Module):
    def forward(self, a, b, *, c, d):
        return {"total": a + 2 * b + 4 * c + 8 * d, "mul": a * d}


# One tensor stands for all, and the keywords are not in the order of `forward`.
one = torch.ones(2)
mixed = mtlc.compile(Mixed().eval(), one, one, example_inputs={"d": one, "c": one})
results = mixed([1, 0], [0, 1], [1, 1], [0, 2])
assert {name: it.tolist() for name, it in dict(results).items()} == {
    "total": [5, 22],
    "mul": [0, 0],
}
with raises(mtlc.CompileError, "do not suit forward.*'c'"):
    mtlc.compile(Mixed(), one, one)
with raises(mtlc.CompileError, "expected 2xf32, got 3xf32"):
    given = {"scale": torch.ones(3), "x": one}
    mtlc.tune(Pair().eval(), one, one, arguments=given, output="pair.tuning")
with raises(mtlc.CompileError, "its folder does not exist"):
    mtlc.compile(Mixed(), output="absent/mixed.mtl1")
with raises(mtlc.CompileError, "changes its buffer `running_mean`"):
    mtlc.compile(torch.nn.BatchNorm1d(2), torch.ones(3, 2))
with raises(mtlc.CompileError, "changes its input `input`"):
    mtlc.compile(torch.nn.Sequential(torch.nn.ReLU(inplace=True), torch.nn.Tanh()).eval(), one)

values = torch.arange(128.0)
mtlc.compile(examples / "scale.wgsl")(values[::2], threadgroups=1)
assert values[:4].tolist() == [0, 1, 4, 3]

# The chat example, on a model like SmolLM2 that has a token for each letter.
specials = ["<|im_start|>", "<|im_end|>"]
letters = "abcdefghijklmnopqrstuvwxyzY .\n"
tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({it: n for n, it in enumerate(letters)}, []))
tokenizer.decoder = tokenizers.decoders.Fuse()
tokenizer.add_special_tokens(specials)
transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained("tiny")
end = tokenizer.token_to_id("<|im_end|>")
config = transformers.LlamaConfig(
    vocab_size=tokenizer.get_vocab_size(),
    hidden_size=32,
    intermediate_size=64,
    num_hidden_layers=1,
    num_attention_heads=4,
    num_key_value_heads=2,
    initializer_range=0.3,
    eos_token_id=end,
)
torch.manual_seed(0)
model = transformers.LlamaForCausalLM(config).eval()
model.save_pretrained("tiny")
runpy.run_path(str(examples / "export_chat_model.py"))["main"]("exported", "tiny")

# PyTorch reads the whole conversation for each token, with no cache.
LIMIT, QUESTIONS = 12, ["hello", "and again"]
expected, ids = "> ", tokenizer.encode("<|im_start|>system\nYou are a helpful assistant.").ids
for question in QUESTIONS:
    turn = f"<|im_end|>\n<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n"
    ids += tokenizer.encode(turn).ids
    for _ in range(LIMIT):
        token = int(model(torch.tensor([ids]), use_cache=False).logits[0, -1].argmax())
        if token == end:
            break
        ids.append(token)
        expected += tokenizer.decode([token])
    expected += "\n> "
assert len(set(expected)) > 6, expected

command = [sys.executable, examples / "chat.py", "exported", str(LIMIT)]
printed = subprocess.check_output(command, input="\n".join(QUESTIONS), text=True)
assert printed == expected + "\n", (printed, expected)
assert len((examples / "chat.py").read_text().splitlines()) <= 40
