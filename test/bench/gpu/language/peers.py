"""Each program in PyTorch: the source of inputs and expected results, and the competitor.

torch.compile takes seconds for each program, so several processes compile, and then time in turn.
"""

import json
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy
import torch

from .. import pytorch
from .catalog import CASES, Case, Input

F = torch.nn.functional
FORK = multiprocessing.get_context("fork")
# Forked processes inherit the barrier at which they wait for all to compile, and the turn to time.
SHARED: dict[str, Any] = {"turn": FORK.Lock()}


def scatter(old: torch.Tensor, rows: torch.Tensor, new: torch.Tensor, adds: bool) -> torch.Tensor:
    return (old.index_add if adds else old.index_copy)(0, rows[:, 0], new[:, 0])


def linear_q4(x: torch.Tensor, packed: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    levels = torch.stack([packed & 15, packed >> 4], 2).view(*scales.shape, 32)
    return F.linear(x, ((levels.to(x.dtype) - 8) * scales[..., None]).flatten(1))


def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    is_causal = q.shape == k.shape
    return F.scaled_dot_product_attention(q[None], k[None], v[None], is_causal=is_causal)[0]


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "argmax": lambda x: x.argmax(1),
    "attention": attention,
    "cumsum": lambda x: x.cumsum(1),
    "linear": lambda x, weights: F.linear(x, weights),
    "linear_q4": linear_q4,
    "rms_norm": lambda x, scale: F.rms_norm(x, scale.shape, scale, 1e-5),
    "scatter": scatter,
    "softmax": lambda x: x.softmax(1),
    "sort": lambda x: x.sort(dim=1, descending=True, stable=True),
    "topk": lambda x, kept: x.topk(kept),
}
# Where the function that is timed leaves the order of ties open.
REFERENCES = FUNCTIONS | {"topk": lambda x, kept: [it[:, :kept] for it in FUNCTIONS["sort"](x)]}


def inputs_of(case: Case, device: str) -> list[torch.Tensor]:
    def make(it: Input) -> torch.Tensor:
        rows = case.inputs[0].shape[0]
        match it.kind:
            case "bytes":
                return torch.randint(256, it.shape, dtype=torch.uint8, device=device)
            case "shares":
                return torch.rand(it.shape, device=device) * (2 / it.shape[-1])
            case "rows":
                return torch.randint(rows, it.shape, device=device)
            case "distinct rows":
                return torch.randperm(rows, device=device)[: it.shape[0], None].clone()
        dtype = {"f16": torch.float16, "f32": torch.float32}[it.kind]
        return torch.randn(it.shape, dtype=dtype, device=device)

    torch.manual_seed(0)
    return list(map(make, case.inputs))


def save(case: Case, inputs: list[torch.Tensor], folder: Path) -> None:
    """Writes the inputs, the results in f64 rounded to f32, and mtlc-run's flags for them."""
    wide = [it.double() if it.is_floating_point() else it for it in inputs]
    exact = REFERENCES[case.peer](*wide, *case.settings)
    results: list[torch.Tensor] = [exact] if torch.is_tensor(exact) else list(exact)
    typical = results[0].double().square().mean().sqrt().item()
    flags = [f"--rtol={case.tolerance}", f"--atol={case.tolerance * typical}"]
    values = [("--input", it) for it in inputs]
    values += [("--expect", it.float() if it.is_floating_point() else it) for it in results]
    folder.mkdir(parents=True, exist_ok=True)
    for index, (flag, tensor) in enumerate(values):
        numpy.save(folder / f"{index}.npy", tensor.contiguous().cpu().numpy())
        flags.append(f"{flag}={folder / f'{index}.npy'}")
    (folder / "flags.json").write_text(json.dumps(flags))


def problems(name: str, device: str, compiles: bool) -> dict[str, pytorch.Problem]:
    """The peers of a program, each of which has run once."""
    case = CASES[name]
    inputs = inputs_of(case, device) + list(case.settings)
    functions = {"eager": FUNCTIONS[case.peer]}
    if compiles:
        functions["compiled"] = torch.compile(FUNCTIONS[case.peer], dynamic=False, fullgraph=True)
    for function in functions.values():
        function(*inputs)
    return {peer: pytorch.Problem(function, inputs) for peer, function in functions.items()}


def save_share(names: list[str], device: str, data: Path) -> None:
    for name in names:
        save(CASES[name], inputs_of(CASES[name], device), data / name)
        torch.cuda.empty_cache()


def warm_share(names: list[str], device: str) -> None:
    for name in names:
        problems(name, device, compiles=True)


def time_share(names: list[str], device: str, compiles: bool, seconds: float) -> dict[str, Any]:
    try:
        ready = {name: problems(name, device, compiles) for name in names}
        if device == "cuda":
            torch.cuda.synchronize()
    finally:
        SHARED["ready"].wait()
    with SHARED["turn"]:
        return {
            name: {peer: problem.time(seconds) for peer, problem in peers.items()}
            for name, peers in ready.items()
        }


def start_share(work: Callable[..., Any], names: list[str], device: str, *others: Any) -> Any:
    return pytorch.start(device), work(names, device, *others)


def in_parallel(work: Callable[..., Any], names: list[str], *others: Any) -> list[tuple[str, Any]]:
    """Gives each process a share of `names`. Each returns PyTorch's description and its result."""
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    count = min(len(names), os.cpu_count() or 1)
    SHARED["ready"] = FORK.Barrier(count)
    with ProcessPoolExecutor(count, FORK) as pool:
        shares = [pool.submit(start_share, work, names[n::count], *others) for n in range(count)]
        return [share.result() for share in shares]
