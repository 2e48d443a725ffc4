"""Each program in PyTorch: the source of inputs and expected results, and a competitor."""

import dataclasses
import math
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy
import torch

from .programs import Program

F = torch.nn.functional

FUNCTIONS: dict[str, Callable[..., torch.Tensor]] = {
    "add": torch.add,
    "attention": lambda q, kt, v: (q @ kt).softmax(2) @ v,
    "bias_gelu": lambda x, bias: F.gelu(x + bias),
    "conv": lambda x, w: F.conv2d(x, w, padding=1).relu_(),
    "matmul": torch.mm,
    "matmul_f16": torch.mm,
    "matmul_ragged": torch.mm,
    "matvec": torch.mv,
    "softmax": lambda x: x.softmax(1),
    "sum": torch.sum,
    "transpose": lambda x: x.t().contiguous(),
    # Held out.
    "column_sum": lambda x: x.sum(0),
    "conv_depthwise": lambda x, w: F.conv2d(x, w[:, None], padding=1, groups=len(w)),
    "conv_strided": lambda x, w: F.conv2d(
        x.permute(0, 3, 1, 2), w.permute(3, 2, 0, 1), stride=2
    ).permute(0, 2, 3, 1),
    "layer_norm": lambda x, scale, shift: F.layer_norm(x, scale.shape, scale, shift),
    "linear": F.linear,
    "matmul_batched": torch.bmm,
    "matmul_skinny": torch.mm,
    "max_pool": lambda x: F.max_pool2d(x, 3, stride=2),
    "softmax_short": lambda x: x.softmax(1),
    "weight_gradient": lambda a, b: a.t() @ b,
}

# Of an element's own size plus the typical one. TF32 or a sum in f16 would be further off.
TOLERANCE = 1e-4

# As in the runtime's own benchmark.
SAMPLE_SECONDS = 2e-3
MOST_CALLS_PER_SAMPLE = 100
FEWEST_SAMPLES = 5


def start(device: str) -> str:
    """Sets PyTorch up, and describes it."""
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    name = torch.cuda.get_device_name() if device == "cuda" else "the processor"
    return f"PyTorch {torch.__version__} on {name}"


@dataclasses.dataclass
class Problem:
    """A program with random inputs."""

    function: Callable[..., torch.Tensor]
    inputs: list[torch.Tensor]

    @staticmethod
    def of(program: Program, device: str) -> "Problem":
        torch.manual_seed(0)
        dtype = {"f16": torch.float16, "f32": torch.float32}[program.element]
        inputs = [torch.randn(shape, dtype=dtype, device=device) for shape in program.shapes]
        return Problem(FUNCTIONS[program.name], inputs)

    def save(self, folder: Path) -> list[str]:
        """Writes the inputs and the result in f64, rounded. Returns mtlc-run's flags for them."""
        exact = self.function(*(tensor.double() for tensor in self.inputs))
        typical = exact.square().mean().sqrt().item()
        if exact.numel() == 1:
            # One sum of random terms may be near zero by chance.
            typical = math.sqrt(self.inputs[0].numel())
        flags = [f"--rtol={TOLERANCE}", f"--atol={TOLERANCE * typical}"]
        values = [("--input", tensor) for tensor in self.inputs] + [("--expect", exact.float())]
        for index, (flag, tensor) in enumerate(values):
            numpy.save(folder / f"{index}.npy", tensor.contiguous().cpu().numpy())
            flags += [flag, str(folder / f"{index}.npy")]
        return flags

    def time(self, duration: float) -> float:
        """The median seconds for one call, sampled as `mtlc-run --benchmark` does."""
        self.function(*self.inputs)
        calls = min(math.ceil(SAMPLE_SECONDS / self.sampler(1)()), MOST_CALLS_PER_SAMPLE)
        sample = self.sampler(calls)
        begin = time.perf_counter()
        while time.perf_counter() - begin < duration / 4:
            sample()
        times: list[float] = []
        while len(times) < FEWEST_SAMPLES or time.perf_counter() - begin < duration:
            times.append(sample() / calls)
        return statistics.median(times)

    def sampler(self, calls: int) -> Callable[[], float]:
        """A function that gives the seconds for so many calls, back to back."""

        def run() -> None:
            for _ in range(calls):
                self.function(*self.inputs)

        def on_processor() -> float:
            begin = time.perf_counter()
            run()
            return time.perf_counter() - begin

        if not self.inputs[0].is_cuda:
            return on_processor

        # A graph leaves out the time that Python takes to launch each kernel.
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            run()
        begin, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))

        def on_gpu() -> float:
            begin.record()
            graph.replay()
            end.record()
            end.synchronize()
            return float(begin.elapsed_time(end)) / 1e3

        on_gpu()
        return on_gpu
