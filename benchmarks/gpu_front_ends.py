"""Checks that Python, JAX and PyTorch programs give the CPU's bits on a GPU, and leave data there.

Libraries are imported late, so that a process holds only those of its step.
"""

import io
import sys
from collections.abc import Callable
from contextlib import redirect_stderr
from functools import partial
from typing import Any

import numpy as np

from common import Setting, print_table
from serving import peers_device, start_jax
from whole_programs import definitions


def compare(title: str, runs: dict[str, Callable[[], list[Any]]], device: str) -> None:
    import samebits as sb

    rows = [["Program", "Beside the CPU's"]]
    for name, run in runs.items():
        with sb.using(device=device), redirect_stderr(io.StringIO()) as log:
            ours = [np.asarray(each).tobytes() for each in run()]
        same = ours == [np.asarray(each).tobytes() for each in run()]
        rows.append([name, log.getvalue().strip() or ("the same bits" if same else "DIFFERENT")])
    print_table(title, rows)
    if any(verdict != "the same bits" for _, verdict in rows[1:]):
        sys.exit(f"{device} gives other bits than the CPU, or leaves work to it")


def expect_crossing(
    title: str, step: Callable[..., Any], state: Any, batch: Any, most: int
) -> None:
    """In the second call of a step that gives its next state."""
    from samebits import _core

    state = step(state, batch)
    before = _core.traffic()["bytes"]
    step(state, batch)
    crossed = _core.traffic()["bytes"] - before
    print(f"{title}: {crossed} bytes cross, for a batch of {batch.nbytes}")
    if crossed > most:
        sys.exit(f"{title} moves more than {most} bytes")


def jax_programs(setting: Setting) -> None:
    jax = start_jax(setting.device)

    import samebits as sb
    import samebits.jax

    def results_of(make: Callable[[], Any]) -> Callable[[], list[Any]]:
        function, args = make()
        return lambda: list(jax.tree.leaves(samebits.jax.jit(function)(*args)))

    runs = {name: results_of(make) for name, make in definitions()["PROGRAMS"].items()}
    compare("JAX programs", runs, setting.device)

    descend = jax.grad(lambda w, x: jax.numpy.tanh(x @ w).sum())
    step = samebits.jax.jit(lambda w, x: w - descend(w, x))
    weights, batch = np.ones((300, 200)), np.ones((16, 300))
    # Where JAX cannot hold the result on that device, it gets a copy.
    copied = 0 if peers_device(setting.device) == "cuda" else weights.nbytes
    with sb.using(device=setting.device):
        expect_crossing("A JAX step", step, weights, batch, batch.nbytes + copied)


def pytorch_programs(setting: Setting) -> None:
    import torch

    import samebits.torch

    def train(make: Callable[[], Any], shape: tuple[int, ...]) -> Callable[[], list[Any]]:
        def run() -> list[Any]:
            with samebits.torch.reproducible():
                torch.manual_seed(0)
                model = make()
                optimiser = torch.optim.AdamW(model.parameters())
                for _ in range(2):
                    optimiser.zero_grad()
                    logits = model(torch.randn(shape)).flatten(1)
                    labels = torch.randint(logits.shape[1], shape[:1])
                    torch.nn.functional.cross_entropy(logits, labels).backward()
                    optimiser.step()
            return [each.detach() for each in model.parameters()]

        return run

    nn = torch.nn
    layers = (
        partial(nn.Conv2d, 3, 8, 3),
        partial(nn.BatchNorm2d, 8),
        nn.ReLU,
        partial(nn.MaxPool2d, 2),
    )
    runs = {
        "a transformer layer": train(partial(nn.TransformerEncoderLayer, 32, 4, 64), (6, 9, 32)),
        "a convolutional network": train(
            lambda: nn.Sequential(*(f() for f in layers)), (4, 3, 12, 12)
        ),
    }
    compare("Two steps of training in PyTorch", runs, setting.device)


def exchange_with_pytorch() -> None:
    """Each side is kept busy, so that one which did not wait for the other would read too soon."""
    import torch

    import samebits as sb
    from samebits import _core

    chain = sb.compile(lambda x: x @ x @ x @ x)
    chain(np.zeros((4096, 4096)))
    before = _core.traffic()["bytes"]
    for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            half = torch.full((4096, 4096), 2**-13, dtype=torch.float64, device="cuda")
            given = half @ half @ half @ half * 8
            first = chain(given)
            given.zero_()
            taken = torch.from_dlpack(chain(first))
            if not taken.is_cuda or not bool((taken == 2.0**-28).all()):
                sys.exit("a tensor that went through DLPack has other values")
    if _core.traffic()["bytes"] != before:
        sys.exit("a tensor that went through DLPack crossed to the host")
    print("DLPack passes the device's memory to and from PyTorch, on two streams")


def python_programs(setting: Setting) -> None:
    import samebits as sb

    descend = sb.grad(lambda w, x: sb.sum(sb.tanh(x @ w)))
    step = sb.compile(lambda w, x: w - descend(w, x))
    weights, batch = np.ones((300, 200)), np.ones((16, 300))
    with sb.using(device=setting.device):
        expect_crossing("A compiled step", step, weights, batch, batch.nbytes)
        if peers_device(setting.device) == "cuda":
            exchange_with_pytorch()
